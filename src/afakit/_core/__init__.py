"""The decision process and its rules, which everything else builds on."""
