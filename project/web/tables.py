"""JSON values for people: lists and objects are tables, at any depth."""

from collections.abc import Callable, Iterator
from typing import Any

from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString
from django.utils.translation import gettext as _

from project.core.paths import Path
from project.web.display import label, readable, reveal, text_of

Leaf = Callable[[Path, Any], SafeString]

# More would not fit a card, so each record is then a table of its own.
MOST_COLUMNS = 5
# Beyond what arguments may have.
DEEPEST = 24


def plain(path: Path, value: Any, show: Callable[[str], SafeString] = reveal) -> SafeString:
    if text := text_of(value):
        return format_html('<div class="value verbatim">{}</div>', show(text))
    return format_html('<span class="value muted">{}</span>', _("Empty"))


def table(value: Any, leaf: Leaf = plain, path: Path = ()) -> SafeString:
    """`leaf` draws each value that holds no other."""
    if not is_nested(value):
        return leaf(path, value)
    if len(path) > DEEPEST:
        return leaf(path, readable(value))
    if isinstance(value, dict):
        cells = ((reveal(label(key)), table(v, leaf, (*path, key))) for key, v in value.items())
        rows = format_html_join("", '<tr><th scope="row">{} </th><td>{} </td></tr>', cells)
    elif _are_records(value):
        return _records(value, leaf, path)
    else:
        items = ([table(item, leaf, (*path, index))] for index, item in enumerate(value))
        rows = format_html_join("", "<tr><td>{} </td></tr>", items)
    return format_html('<table class="data"><tbody>{}</tbody></table>', rows)


def in_declared_order(values: dict[str, Any], schema: dict[str, Any]) -> dict[str, Any]:
    """With fields as the schema lists them, at any depth, and empty ones last."""
    shapes = list(_shapes(schema))

    def ordered(value: Any) -> Any:
        if isinstance(value, dict):
            shape = max(shapes, key=lambda shape: len(shape.keys() & value.keys()), default={})
            keys = sorted((k for k in shape | value if k in value), key=lambda k: value[k] is None)
            return {key: ordered(value[key]) for key in keys}
        return list(map(ordered, value)) if isinstance(value, list) else value

    return dict(ordered(values))


def _shapes(schema: Any) -> Iterator[dict[str, Any]]:
    if isinstance(schema, dict) and isinstance(schema.get("properties"), dict):
        yield schema["properties"]
    if is_nested(schema):
        for part in schema.values() if isinstance(schema, dict) else schema:
            yield from _shapes(part)


def is_nested(value: Any) -> bool:
    return bool(value) and isinstance(value, dict | list)


def _are_records(items: list[Any]) -> bool:
    return all(
        isinstance(item, dict)
        and 0 < len(item) <= MOST_COLUMNS
        and item.keys() == items[0].keys()
        and not any(map(is_nested, item.values()))
        for item in items
    )


def _records(records: list[dict[str, Any]], leaf: Leaf, path: Path) -> SafeString:
    labels = {key: label(key) for key in records[0]}

    def cells(index: int, record: dict[str, Any]) -> SafeString:
        pairs = ((name, leaf((*path, index, key), record[key])) for key, name in labels.items())
        return format_html_join("", '<td data-label="{}"><div>{}</div> </td>', pairs)

    return format_html(
        '<table class="data records"><thead><tr>{}</tr></thead><tbody>{}</tbody></table>',
        format_html_join("", '<th scope="col">{} </th>', ([reveal(n)] for n in labels.values())),
        format_html_join("", "<tr>{}</tr>", ([cells(*row)] for row in enumerate(records))),
    )
