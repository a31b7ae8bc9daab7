"""The loop: `steps` drives it, one model call at a time. It never waits for a person."""
