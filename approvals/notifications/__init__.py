"""Telling people and other systems about requests. See docs/notifications.md."""
