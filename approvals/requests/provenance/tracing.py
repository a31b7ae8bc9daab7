"""Searching a conversation for the values of a write."""

from collections.abc import Callable, Iterator
from decimal import Decimal
from typing import Any

from django.db.models import QuerySet
from django.utils.functional import cached_property

from approvals.requests.provenance import matching
from approvals.requests.provenance.matching import Message, Passage, Sought
from approvals.requests.provenance.origin import Origin, Source, values_of
from approvals.rules import paths
from assistant.models import Entry, ToolCall
from assistant.tools import audiences, executor, registry
from assistant.tools.tool import Context, Json, Tool
from project.audit.models import Event
from project.core.paths import Path, covers, leaves
from project.core.text import scalars

# How many of the latest messages, results, and results with outsiders' text are searched.
DEPTH = 200


def trace(
    context: Context, tool: Tool, arguments: Json, *, before: int = 2**31 - 1
) -> list[Origin]:
    """`before` is a place in the transcript."""
    conversation = _Conversation(context, before)
    origins = []
    for path, value, is_part in values_of(arguments, tool):
        schemas = [] if is_part else paths.argument_at(tool, path)
        sought = Sought(
            value,
            is_numeric=bool(paths.types(schemas) & paths.NUMERIC),
            is_exact=not is_part and path[0] in tool.guarded,
        )
        is_default = any(schema.get("default") == value for schema in schemas)
        place = conversation.find(sought, is_default=is_default and not matching.links(sought.text))
        origins.append(Origin(path, sought.text, is_part=is_part, **place))
    return origins


class _Result:
    """One earlier call's result, as the model read it."""

    def __init__(self, call: ToolCall, tool: Tool | None, *, used_a_model: bool) -> None:
        self.call_id, self.tool = call.pk, call.tool
        self.arguments = list(scalars(call.arguments))
        self.asked = Passage("\n".join(self.arguments))
        result = executor.uncut(stored := audiences.without(call.result))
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
            elif not used_a_model:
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
        # Looking up what the user typed, such as an order's number, is not the model's own idea.
        is_echo = bool(self.asked.quote(sought)) and any(
            Passage(text).quote(sought) and not was_typed(Sought(text)) for text in self.arguments
        )
        place = {"found": source, "call_id": str(self.call_id), "tool": self.tool}
        if source == Source.FIELD:
            key = matching.as_id(sought.text) if sought.number is None else sought.number
            return (
                None if is_echo or key not in self.fields else place | {"field": self.fields[key]}
            )
        if source == Source.RUNNING_TEXT and is_echo:
            return None
        for field, passage in self.outsiders if source == Source.OUTSIDERS else self.passages:
            is_only_an_echo = is_echo and passage.bare in self.asked.bare
            if not is_only_an_echo and (quote := passage.quote(sought)):
                return place | {"field": field, "quote": quote}
        return None


class _Conversation:
    def __init__(self, context: Context, before: int) -> None:
        self.pk, self.before = context.conversation_id, before
        self.own_addresses = {context.user.email.lower(), context.user.verified_email} - {""}

    def find(self, sought: Sought, *, is_default: bool) -> Json:
        """The first source that fits."""
        if entry_id := self._typed_in(sought):
            return {"found": Source.TYPED, "entry_id": entry_id}
        if sought.text.lower() in self.own_addresses:
            return {"found": Source.OWN_ADDRESS}
        if is_default:
            return {"found": Source.DEFAULT}
        for source in (Source.OUTSIDERS, Source.FIELD, Source.RUNNING_TEXT):
            for result in self.results:
                if place := result.look(source, sought, self._typed_in):
                    return place
        return {"found": Source.MODEL}

    def _typed_in(self, sought: Sought) -> int | None:
        return next((pk for pk, message in self.messages if message.has(sought)), None)

    @cached_property
    def messages(self) -> list[tuple[int, Message]]:
        typed = Entry.objects.filter(
            conversation=self.pk, kind=Entry.Kind.USER, position__lt=self.before
        )
        latest = typed.order_by("-position").values_list("pk", "text")[:DEPTH]
        return [(pk, Message(text)) for pk, text in latest]

    @cached_property
    def results(self) -> list[_Result]:
        rows = ToolCall.objects.filter(conversation=self.pk, step__lt=self.before).exclude(
            result_json=""
        )
        if not (calls := self._latest(rows)):
            return []
        tools = registry.all_tools()
        if len(calls) == DEPTH:
            # So that a run of harmless lookups cannot push a planted value out of reach.
            plain = [name for name, tool in tools.items() if not tool.untrusted]
            calls = list(dict.fromkeys(calls + self._latest(rows.exclude(tool__in=plain))))
        asked = Event.objects.filter(kind="model.requested", call_id__in=[c.pk for c in calls])
        extracted = set(asked.values_list("call_id", flat=True))
        return [_Result(c, tools.get(c.tool), used_a_model=c.pk in extracted) for c in calls]

    def _latest(self, rows: QuerySet[ToolCall]) -> list[ToolCall]:
        return list(
            rows.only("tool", "arguments_json", "result_json").order_by("-step", "index")[:DEPTH]
        )


def _texts(result: Json) -> Iterator[tuple[Path, str]]:
    """Its values, and those of its keys that are ids."""
    keys = set()
    for path, value in leaves(result):
        yield from ((path, text) for text in scalars(value))
        keys |= {path[: end + 1] for end, key in enumerate(path) if isinstance(key, str)}
    yield from ((path, str(path[-1])) for path in keys if any(map(str.isdigit, str(path[-1]))))
