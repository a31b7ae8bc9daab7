"""Taking the record out: `export` chooses and records, and the formats stream."""
