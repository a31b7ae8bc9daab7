"""One request, broken into steps that a small model can manage.

After a user's message: choose a tool, then write its arguments or ask for what is missing. In a
large catalogue, search for tools first.
After results: report them, or make the second call of a request that needs two.
"""

import json
from collections.abc import Generator, Sequence
from contextlib import closing
from itertools import islice
from typing import Any

from assistant.providers import tool_words
from assistant.providers.base import (
    Call,
    ContextOverflowError,
    ModelTurn,
    ProviderError,
    Reply,
    Request,
    ResultsTurn,
    Stop,
    ToolSpec,
    Usage,
    gettext_noop,
)
from assistant.providers.local import (
    catalogue,
    choosing,
    evidence,
    prompts,
    reporting,
    searches,
    whole_amounts,
)
from assistant.providers.local.details import details_of
from assistant.providers.local.history import (
    FIND_TOOLS,
    RESERVED,
    Entry,
    Outcome,
    entries,
    exchange_before,
    is_waiting,
    last_message,
    spoken,
    up_to_previous_message,
)
from assistant.providers.local.interface import (
    CONTEXT_WINDOW,
    END,
    KEY_WORDS,
    LINE,
    MAX_OUTPUT_TOKENS,
    PROSE,
    Engine,
    Prompt,
    json_grammar,
)
from assistant.providers.local.likeness import is_bare_request
from assistant.providers.local.mentions import Mentions, open_request
from assistant.providers.local.schemas import composes, held_to, narrowed
from assistant.providers.local.searches import CLEARLY, Passage, Search
from assistant.providers.local.wording import ABOUT_WHAT, Wording, language_of


class Dialogue:
    def __init__(self, engine: Engine, request: Request) -> None:
        self.engine = engine
        self.request = request
        self.loaded = [tool for tool in request.tools if tool.name not in RESERVED]
        found = catalogue.found(request.turns)
        self.must_search = found is None and FIND_TOOLS in (tool.name for tool in request.tools)
        self.found = [tool for tool in found or () if tool not in self.loaded]
        self.tools = self.loaded + self.found
        self._consider(entries(request.turns))
        self.wording = Wording(language_of(self.history))
        self.has_dropped_a_request = False
        self.stop = Stop.DONE
        self.read = self.cached = self.written = 0

    def _consider(self, history: list[Entry], asked: Sequence[str] = ()) -> None:
        self.history = history
        self.mentions = Mentions(history, self.tools, asked)
        self.asked = self.mentions.asked

    def respond(self) -> Generator[str | Reply, None, None]:
        turn = yield from self._turn()
        yield Reply(turn, self.stop, Usage(self.read, self.written, self.cached))

    def _turn(self) -> Generator[str, None, ModelTurn]:
        request = self.request
        if self._searches():
            return ModelTurn(calls=[catalogue.search_for(" ".join(self.asked))])
        if request.choice.mode == "required":
            return (yield from self._call(self._forced_tool()))
        if request.output_schema is not None:
            prompt = prompts.structured(request.system, self.history, request.output_schema)
            said = " ".join(entry.text for entry in spoken(self.history))
            schema = held_to(request.output_schema, said)
            return ModelTurn((yield from self._write(prompt, json_grammar(schema))))
        if self.history and isinstance(self.history[-1], Outcome):
            follow_up = yield from self._follow_up(self.history[-1])
            return follow_up or (yield from self._report())
        if request.choice.mode == "auto" and self.asked and (tool := self._settle_on_a_tool()):
            if lookup := self._lookup_for(tool):
                return (yield from self._call(lookup, self.mentions.values(tool)))
            if self.mentions.missing(tool):
                return (yield from self._ask(tool))
            if self._has_nothing_to_write(tool):
                return (yield from self._say(self.wording.say(ABOUT_WHAT)))
            if request.choice.parallel and (calls := self._several_lookups(tool)):
                return ModelTurn(calls=calls)
            return (yield from self._call(tool))
        # The model would apologise for a request that the user has dropped.
        recalled = self.history[-1:] if self.has_dropped_a_request else self.history
        prompt = prompts.reply(request.system, self.loaded, recalled)
        return ModelTurn((yield from self._write(prompt, PROSE)))

    def _several_lookups(self, tool: ToolSpec) -> list[Call]:
        """One for each record, if the message names several and the tool only gets one."""
        for detail in details_of(tool):
            is_the_key = detail.identifies and tool.parameters.get("required") == [detail.name]
            if is_the_key and tool_words.operation(tool.name) == "get":
                ids = self.mentions.each_named(detail)
                return [self._call_of(tool, {detail.name: each}) for each in ids if len(ids) > 1]
        return []

    def _has_nothing_to_write(self, tool: ToolSpec) -> bool:
        if searches.question_field(tool) or any(isinstance(e, Outcome) for e in self.history):
            return False
        return composes(tool) and is_bare_request(" ".join(self.asked))

    def _searches(self) -> bool:
        choice = self.request.choice
        may_search = choice.mode != "none" and choice.name in ("", FIND_TOOLS)
        return may_search and self.must_search and bool(self.asked)

    def _forced_tool(self) -> ToolSpec:
        name = self.request.choice.name
        if tools := [tool for tool in self.tools if name in ("", tool.name)]:
            return self._choose(tools, may_chat=False) or tools[0]
        raise ProviderError(
            gettext_noop("The tool that the model must call is not available."), detail=name
        )

    def _settle_on_a_tool(self) -> ToolSpec | None:
        """Also drops from `asked` any messages that the last one has moved on from."""
        *earlier, last = self.asked
        if not earlier:
            return self._choose(self.tools)
        history = self.history
        self._consider(up_to_previous_message(history), earlier)
        pending = self._settle_on_a_tool()
        lacked, request = self.mentions.missing(pending) if pending else [], [*self.asked, last]
        self._consider(history, request)
        if pending and not lacked:
            return self._choose(self.tools)
        is_answer = pending and (
            lacked != self.mentions.missing(pending) or self._lookup_for(pending)
        )
        if pending and is_answer and not self._is_for_another(pending, last):
            return pending
        self._consider(history, [last])
        self.has_dropped_a_request = bool(pending)
        tool = self._choose(self.tools)
        if tool and tool == pending:
            self._consider(history, request)
        return tool

    def _is_for_another(self, pending: ToolSpec, message: str) -> bool:
        """ "Where is LN-3?" has the id that was asked for, but is no answer."""
        menu = choosing.menu_of(self.tools)
        like = evidence.resemblance(self.engine.embed, menu, message)
        return any(like[label] > CLEARLY for label, tool in menu.items() if tool != pending)

    def _choose(self, tools: Sequence[ToolSpec], *, may_chat: bool = True) -> ToolSpec | None:
        menu = choosing.menu_of(tools)
        table, signs = self.evidence(menu)
        scores = {label: evidence.weighed(found) for label, found in signs.items()}
        if may_chat:
            for label, tool in menu.items():
                # It would be no use to ask the user for that.
                if any(detail.from_a_result for detail in self.mentions.missing(tool)):
                    del scores[label]
        else:
            del scores[choosing.CHAT]
        return menu.get(choosing.choose(self._likely, table, scores))

    def evidence(self, menu: choosing.Menu) -> tuple[Prompt, dict[str, dict[str, float]]]:
        """The prompt for the model's odds, and the other signs by label."""
        message = " ".join(self.asked)
        found = {label: tool for label, tool in menu.items() if tool in self.found}
        loaded = {label: tool for label, tool in menu.items() if label not in found}
        table = choosing.routing_table(loaded, found, self.mentions.in_general(message))
        called = [each.tool for each in exchange_before(self.history) if isinstance(each, Outcome)]
        previous = called[-1] if called else ""
        return table, evidence.signs(self.engine.embed, menu, self.mentions, message, previous)

    def _lookup_for(self, tool: ToolSpec) -> ToolSpec | None:
        """The tool that can say how much "all of it" is, if that is all that `tool` lacks."""
        match self.mentions.missing(tool):
            case [amount] if amount.money and whole_amounts.is_meant(self.engine.embed, self.asked):
                return whole_amounts.lookup_for(tool, self.tools)
        return None

    def _ask(self, tool: ToolSpec) -> Generator[str, None, ModelTurn]:
        # One at a time, so that a bare number in answer can mean only one thing.
        return (yield from self._say(self.wording.question(self.mentions.missing(tool)[0])))

    def _say(self, text: str) -> Generator[str, None, ModelTurn]:
        yield text
        return ModelTurn(text)

    def _call(
        self, tool: ToolSpec, given: dict[str, list[Any]] | None = None
    ) -> Generator[str, None, ModelTurn]:
        message = " ".join(self.asked)
        if searches.question_field(tool):
            words = yield from self._write(prompts.key_words(message), KEY_WORDS, shown=False)
            query = self._search(tool).query(words.strip(), message)
            return ModelTurn(calls=[self._call_of(tool, query)])
        schema = narrowed(tool, self.mentions, given or {})
        settled = {
            name: field["enum"][0]
            for name, field in schema["properties"].items()
            if len(field.get("enum", ())) == 1 and name in schema.get("required", ())
        }
        if len(settled) == len(schema["properties"]):
            if self.request.choice.mode == "auto" and is_waiting(self.history, tool.name, settled):
                return (yield from self._say(self.wording.say(reporting.WAITING)))
            return ModelTurn(calls=[self._call_of(tool, settled)])
        said = spoken(self.history)
        # The request is the user's messages, with a question of ours between each two.
        earlier = said[: len(said) - max(0, 2 * len(self.asked) - 1)]
        prompt = prompts.arguments(tool, message, earlier)
        arguments = yield from self._write(prompt, f'" " {json_grammar(schema)}', shown=False)
        return ModelTurn(calls=[self._call_of(tool, arguments)])

    def _call_of(self, tool: ToolSpec, arguments: str | dict[str, Any]) -> Call:
        if not isinstance(arguments, str):
            arguments = json.dumps(arguments, ensure_ascii=False)
        call = Call(tool.name, arguments)
        return catalogue.use(call) if tool in self.found else call

    def _follow_up(self, outcome: Outcome) -> Generator[str, None, ModelTurn | None]:
        """The second step of a request that has two. The user's words alone say which tool."""
        called = self._tool_of(outcome)
        asked = open_request(self.history[:-1])
        is_absent = outcome.error.get("code") == "not_found"
        if not (called and asked) or is_absent or self.request.choice.mode != "auto":
            return None
        if not whole_amounts.is_meant(self.engine.embed, asked):
            return None
        self._consider(self.history[:-1])
        tool = self._settle_on_a_tool()
        if tool and self._lookup_for(tool) == called:
            left = None if outcome.failed else whole_amounts.left_for(tool, outcome.value)
            if left is None:
                return (yield from self._ask(tool))
            if left:
                (amount,) = self.mentions.missing(tool)
                ids = {name: [value] for name, value in outcome.arguments.items()}
                return (yield from self._call(tool, ids | {amount.name: [left]}))
        return None

    def _tool_of(self, outcome: Outcome) -> ToolSpec | None:
        named = (tool for tool in self.tools if tool.name == outcome.tool and not outcome.late)
        return next(named, None)

    def _report(self) -> Generator[str, None, ModelTurn]:
        self._consider(entries(self.request.turns))
        # A result that led to another call has served its purpose.
        step = next(t for t in reversed(self.request.turns) if isinstance(t, ResultsTurn))
        outcomes = [e for e in self.history[-len(step.results) :] if isinstance(e, Outcome)]
        if list(outcomes[-1].fields) == [reporting.FOR_MODEL]:
            return (yield from self._pass_on(str(outcomes[-1].fields[reporting.FOR_MODEL])))
        return (yield from self._say("\n\n".join(map(self._told, outcomes))))

    def _pass_on(self, note: str) -> Generator[str, None, ModelTurn]:
        # The model translates poorly.
        if note and (translated := self.wording.say(note)) != note:
            return (yield from self._say(translated))
        return ModelTurn((yield from self._write(prompts.note(note, self.wording.language), LINE)))

    def _told(self, outcome: Outcome) -> str:
        passage = None
        if (tool := self._tool_of(outcome)) and searches.question_field(tool):
            passage = self._search(tool).answer(outcome)
        # Only a page that a search found keeps its Markdown: anyone may have written a record.
        elif tool and any(detail.from_a_result for detail in details_of(tool)):
            passage = Passage.of(outcome.fields)
        if passage:
            return passage.quoted
        return reporting.report(outcome, last_message(self.history), self.wording)

    def _search(self, tool: ToolSpec) -> Search:
        return Search(self.engine.embed, tool, self.history)

    def _likely(self, prompt: Prompt) -> dict[str, float]:
        self._admit(prompt)
        self.written += 1
        return self.engine.likely(prompt.text)

    def _write(
        self, prompt: Prompt, grammar: str, *, shown: bool = True
    ) -> Generator[str, None, str]:
        self._admit(prompt)
        yield ""
        text = ""
        with closing(self.engine.write(prompt.text, grammar)) as tokens:
            for token in islice(tokens, MAX_OUTPUT_TOKENS):
                self.written += 1
                piece, end, _ = token.partition(END)
                piece = piece if text else piece.lstrip()
                piece = piece.rstrip("\n") if grammar.endswith(LINE) else piece
                text += piece
                yield piece if shown else ""
                if end:
                    return text
        self.stop = Stop.TRUNCATED
        return text

    def _admit(self, prompt: Prompt) -> None:
        size = self.engine.count(prompt.text)
        if size + MAX_OUTPUT_TOKENS > CONTEXT_WINDOW:
            raise ContextOverflowError(
                "That is too long for the local model.", detail=f"The prompt has {size} tokens."
            )
        self.read += size
        if self.engine.remember(prompt.prefix):
            self.cached += self.engine.count(prompt.prefix)
