"""From a user's file or frame to typed columns, with its checks.

A file becomes a grid of cells (`grid`). Training infers each column's `Reading` (`infer_types`) and
its categories (`training_table`). A model keeps both, and applies them to new cases (`schema`).
"""
