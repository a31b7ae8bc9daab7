"""Other servers' tools: listing, reviewing and calling them. `serving` is the other direction."""
