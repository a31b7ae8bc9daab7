"""What staff can do. Each action takes its actor, checks, changes and records."""
