"""From a table and a price list to a problem with scaled rows: types, splits and scaling."""
