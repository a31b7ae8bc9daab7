"""The keyless default: a small model that runs on this machine."""
