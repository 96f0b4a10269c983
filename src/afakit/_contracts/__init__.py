"""The checks behind `afakit.testing`, and the small problems that they run on."""
