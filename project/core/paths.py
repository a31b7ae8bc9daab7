"""Places inside a JSON value."""

import re
from collections.abc import Iterator
from typing import Any

Path = tuple[str | int, ...]


def leaves(value: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """Each value that holds no other, with its path."""
    if value and isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(item, (*path, key))
    else:
        yield path, value


def dotted(path: Path) -> str:
    return ".".join(map(str, path))


def covers(pattern: str, path: Path) -> bool:
    """Whether the path is at or below the pattern. `*` is any key, and a list's may be left out."""
    return _covers(re.findall(r"[^.\[\]]+", pattern), path)


def _covers(wanted: list[str], path: Path) -> bool:
    if not (wanted and path):
        return set(wanted) <= {"*"}
    if wanted[0] in ("*", str(path[0])) and _covers(wanted[1:], path[1:]):
        return True
    return isinstance(path[0], int) and _covers(wanted, path[1:])
