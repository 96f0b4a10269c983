"""A fitted model as plain data: its routes, its decision rule, live cases and its file."""
