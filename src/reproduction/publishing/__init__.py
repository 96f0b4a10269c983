"""The pages and the provenance of a published report."""
