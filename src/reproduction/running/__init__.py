"""Running a plan: one job's process, checksums, and what happens before and after a run."""
