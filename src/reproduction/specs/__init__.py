"""What each kind of job is told to do. A spec is part of its job's key."""
