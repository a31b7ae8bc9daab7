"""A real shop's requests, and planted ones, through the real loop and gate."""
