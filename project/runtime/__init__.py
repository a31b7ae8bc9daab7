"""Work in the background: Celery, leases, periodic jobs, live updates and the outbox."""
