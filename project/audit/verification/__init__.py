"""Checking the record: `live` in the database, `exported` from a file, both by one `Verifier`."""
