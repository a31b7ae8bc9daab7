"""Erasing a person, and removing what is old."""
