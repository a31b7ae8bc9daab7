"""What people can do at the help desk. Each action checks, changes and records."""
