"""One module per file format. Each names its reading function ``READER``."""
