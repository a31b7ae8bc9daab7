"""Rows, arranged and worded for templates."""
