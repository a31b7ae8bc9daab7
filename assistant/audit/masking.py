from collections.abc import Collection
from typing import Any

MASK = "[masked]"


def mask(value: Any, sensitive: Collection[str]) -> Any:
    """A copy of a JSON value with each of the `sensitive` texts masked, at any depth."""
    if isinstance(value, dict):
        return {key: mask(item, sensitive) for key, item in value.items()}
    if isinstance(value, list):
        return [mask(item, sensitive) for item in value]
    if isinstance(value, str):
        for text in sorted(sensitive, key=len, reverse=True):
            value = value.replace(text, MASK)
        return value
    return MASK if str(value) in sensitive else value
