"""What afakit says of a user's model: its metrics, its report and its protocol."""
