"""Measuring how well tools are defined, and how well a model chooses among them."""
