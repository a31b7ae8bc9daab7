"""Running a site: start-up, the server, health, metrics, the going-live list and sample data."""
