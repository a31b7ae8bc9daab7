"""The append-only record, its verification, and the auditors' pages."""
