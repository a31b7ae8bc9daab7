"""Telling people and other systems, by email, Slack and the webhook."""
