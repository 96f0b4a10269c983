"""A model's decision tree for people and other programs: as data, as text and as a page."""
