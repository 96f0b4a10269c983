"""From typed columns and prices to a problem with rows: split, encode, scale.

This code is in the key of every result of the pipeline, so an edit here retrains them all. Whatever
only users' tables need belongs in `afakit._tables` or `afakit._estimators.prepare`.
"""
