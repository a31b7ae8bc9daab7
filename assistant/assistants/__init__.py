"""Assistants that an admin defines: `access` says who gets which tools, `actions` changes them."""
