"""The keyless default: a small model that runs on this machine."""

from assistant.providers.local.model import LocalModel

__all__ = ["LocalModel"]
