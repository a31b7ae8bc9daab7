"""Requests as reviewers read them. Nothing here changes anything."""
