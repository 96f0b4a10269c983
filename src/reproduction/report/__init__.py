"""What a reader gets: the notebooks' figures and tables, and the published pages."""
