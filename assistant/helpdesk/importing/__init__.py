"""Files in, records out: `reading` checks everything, and only then does `saving` write."""
