"""The reproduction of the papers: what the Snakefile plans and runs. See docs/pipeline.md.

Imports point one way::

    running -> planning -> specs
    jobs -> publishing -> plots -> claims -> results -> specs
    jobs -> scoring -> fitting -> specs

A job's key covers all that its module imports. So keep what trains apart from what scores or draws.
"""
