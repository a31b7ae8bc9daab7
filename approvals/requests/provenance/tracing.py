"""Searching a conversation for the values of a write."""

import json
from collections.abc import Callable, Iterator
from decimal import Decimal
from functools import cache
from typing import Any

from django.db.models import OuterRef, QuerySet
from django.utils.functional import cached_property

from approvals.requests.provenance import matching
from approvals.requests.provenance.matching import Message, Passage, Sought
from approvals.requests.provenance.origin import Origin, Source, values_of
from approvals.rules.schemas import NUMERIC, argument_at, types
from assistant.models import Attachment, Entry, ToolCall
from assistant.tools import audiences, cutting, registry
from assistant.tools.tool import Context, Json, Tool
from project.audit.models import Event
from project.core.addresses import in_ascii
from project.core.database import ExistsByRow
from project.core.paths import Path, covers, leaves
from project.core.statements import prepared
from project.core.text import scalars

# How many of the latest messages, results, and results with outsiders' text are searched.
DEPTH = 200
# And how many of the latest files, each of which may be as long as a book.
FILES = 40


def trace(
    context: Context, tool: Tool, arguments: Json, *, before: int = 2**31 - 1
) -> list[Origin]:
    """`before` is a place in the transcript."""
    conversation = _Conversation(context, before)
    origins = []
    for path, value, is_part in values_of(arguments, tool):
        schemas = [] if is_part else argument_at(tool, path)
        sought = Sought(
            value,
            is_numeric=bool(types(schemas) & NUMERIC),
            is_exact=not is_part and path[0] in tool.guarded,
        )
        is_default = any(schema.get("default") == value for schema in schemas)
        place = conversation.find(sought, is_default=is_default and not matching.links(sought.text))
        origins.append(Origin(path, sought.text, is_part=is_part, **place))
    return origins


class _Result:
    """One earlier call's result, as the model read it."""

    def __init__(self, call: Any, tool: Tool | None) -> None:
        self.call_id, self.tool = call.id, call.tool
        self.arguments = list(scalars(json.loads(call.arguments_json or "{}")))
        self.asked = Passage("\n".join(self.arguments))
        result = cutting.uncut(stored := audiences.without(json.loads(call.result_json)))
        untrusted = tool.untrusted if tool else ("*",)
        if untrusted and "truncated" in result and result is stored:
            # It has lost its fields.
            untrusted = ("*",)
        elif result.keys() - {"truncated"} == {"result"}:
            # The tool returned a list, and the executor wrapped it.
            untrusted += tuple(f"result.{pattern}" for pattern in untrusted)
        self.outsiders: list[tuple[str, Passage]] = []
        self.fields: dict[Any, str] = {}
        self.texts: list[tuple[str, str]] = []
        for path, text in _texts(result):
            field = ".".join(key for key in path if isinstance(key, str))
            if any(covers(pattern, path) for pattern in untrusted):
                self.outsiders.append((field, Passage(text)))
            elif not call.used_a_model:
                self.texts.append((field, text))
                self.fields[matching.as_id(text)] = field
                if money := matching.MONEY.fullmatch(text):
                    self.fields[Decimal(money[1])] = field

    @cached_property
    def passages(self) -> list[tuple[str, Passage]]:
        return [(field, Passage(text)) for field, text in self.texts]

    def look(
        self, source: Source, sought: Sought, was_typed: Callable[[Sought], Any]
    ) -> Json | None:
        place = {"found": source, "call_id": str(self.call_id), "tool": self.tool}
        if source == Source.FIELD:
            key = matching.as_id(sought.text) if sought.number is None else sought.number
            is_found = key in self.fields and not self._echoes(sought, was_typed)
            return place | {"field": self.fields[key]} if is_found else None
        for field, passage in self.outsiders if source == Source.OUTSIDERS else self.passages:
            if quote := passage.quote(sought):
                # Outsiders may have added to what the model asked for.
                may_be_an_echo = source == Source.RUNNING_TEXT or passage.bare in self.asked.bare
                if not (may_be_an_echo and self._echoes(sought, was_typed)):
                    return place | {"field": field, "quote": quote}
        return None

    def _echoes(self, sought: Sought, was_typed: Callable[[Sought], Any]) -> bool:
        # Looking up what the user typed, such as an order's number, is not the model's own idea.
        return bool(self.asked.quote(sought)) and any(
            Passage(text).quote(sought) and not was_typed(Sought(text)) for text in self.arguments
        )


class _Conversation:
    def __init__(self, context: Context, before: int) -> None:
        self.pk, self.before = context.conversation_id, before
        self.own_addresses = context.user.addresses
        self._result = cache(lambda call: _Result(call, self.tools.get(call.tool)))

    def find(self, sought: Sought, *, is_default: bool) -> Json:
        """The first source that fits."""
        if entry_id := self._typed_in(sought):
            return {"found": Source.TYPED, "entry_id": entry_id}
        if in_ascii(sought.text.lower()) in self.own_addresses:
            return {"found": Source.OWN_ADDRESS}
        if is_default:
            return {"found": Source.DEFAULT}
        results = [self._result(call) for call, whole in self.calls if whole.may_hold(sought)]
        return (
            self._in_a_result(results, Source.OUTSIDERS, sought)
            or self._in_a_result(results, Source.FIELD, sought)
            or self._in_a_file(sought)
            or self._in_a_result(results, Source.RUNNING_TEXT, sought)
            or {"found": Source.MODEL}
        )

    def _in_a_result(self, results: list[_Result], source: Source, sought: Sought) -> Json | None:
        places = (result.look(source, sought, self._typed_in) for result in results)
        return next(filter(None, places), None)

    def _typed_in(self, sought: Sought) -> int | None:
        return next((pk for pk, message in self.messages if message.has(sought)), None)

    def _in_a_file(self, sought: Sought) -> Json | None:
        for entry_id, name, passage in self.files:
            if quote := passage.quote(sought):
                return {"found": Source.FILE, "entry_id": entry_id, "field": name, "quote": quote}
        return None

    @cached_property
    def sent(self) -> list[tuple[int, str, bool]]:
        return list(_messages(self.pk, self.before, depth=DEPTH))

    @cached_property
    def messages(self) -> list[tuple[int, Message]]:
        return [(pk, Message(text)) for pk, text, _has_files in self.sent]

    @cached_property
    def files(self) -> list[tuple[int | None, str, Passage]]:
        entries = [pk for pk, _text, has_files in self.sent if has_files]
        latest = (
            Attachment.objects.filter(entry__in=entries).exclude(text="").order_by("-created_at")
        )
        rows = latest.values_list("entry", "name", "text")[:FILES]
        return [(entry_id, name, Passage(text)) for entry_id, name, text in rows]

    @cached_property
    def tools(self) -> dict[str, Tool]:
        return registry.all_tools()

    @cached_property
    def calls(self) -> list[tuple[Any, Passage]]:
        calls = _calls(self.pk, self.before, depth=DEPTH, besides=())
        if len(calls) == DEPTH:
            # So that a run of harmless lookups cannot push a planted value out of reach.
            plain = tuple(name for name, tool in self.tools.items() if not tool.untrusted)
            calls = list(
                dict.fromkeys(calls + _calls(self.pk, self.before, depth=DEPTH, besides=plain))
            )
        return [(call, Passage(call.result_json)) for call in calls]


@prepared
def _messages(conversation_id: Any, before: Any, *, depth: int) -> QuerySet[Entry, Any]:
    typed = Entry.objects.filter(
        conversation=conversation_id, kind=Entry.Kind.USER, position__lt=before
    )
    return typed.order_by("-position").values_list("pk", "text", "has_files")[:depth]


@prepared
def _calls(
    conversation_id: Any, before: Any, *, depth: int, besides: tuple[str, ...]
) -> QuerySet[Any]:
    asked = Event.objects.filter(kind="model.requested", call_id=OuterRef("pk"))
    rows = ToolCall.objects.filter(conversation=conversation_id, step__lt=before)
    ended = rows.exclude(result_json="").exclude(tool__in=besides).order_by("-step", "index")
    return ended.annotate(used_a_model=ExistsByRow(asked)).values_list(
        "id", "tool", "arguments_json", "result_json", "used_a_model", named=True
    )[:depth]


def _texts(result: Json) -> Iterator[tuple[Path, str]]:
    """Its values, and those of its keys that are ids."""
    keys = set()
    for path, value in leaves(result):
        yield from ((path, text) for text in scalars(value))
        keys |= {path[: end + 1] for end, key in enumerate(path) if isinstance(key, str)}
    yield from ((path, str(path[-1])) for path in keys if any(map(str.isdigit, str(path[-1]))))
