"""From the files in ``config/`` to jobs, each with a key in the name of its output."""
