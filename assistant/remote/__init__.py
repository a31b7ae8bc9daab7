"""Reviewing, admitting and binding the tools that another server defines."""
