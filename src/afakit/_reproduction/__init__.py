"""The pipeline's plan, and what each of its jobs does."""
