"""The index and the provenance of a published report."""
