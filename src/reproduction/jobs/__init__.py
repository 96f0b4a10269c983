"""One module per kind of job, each with ``work(spec, inputs, output)``.

``inputs`` holds the files of each of the rule's named inputs. A job that writes other files beside
``output`` returns their paths, so that they get checksums too.
"""
