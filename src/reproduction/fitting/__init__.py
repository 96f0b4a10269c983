"""What the jobs that train have in common."""
