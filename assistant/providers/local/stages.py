"""One request, broken into steps that a small model can manage.

After a user's message: choose a tool, then write its arguments or ask for what is missing. In a
large catalogue, search for tools first.
After results: report them, or make the second call of a request that needs two.
"""

import json
from collections.abc import Generator, Sequence
from contextlib import closing
from itertools import islice, takewhile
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
    UserTurn,
)
from assistant.providers.errors import gettext_noop
from assistant.providers.local import (
    catalogue,
    choosing,
    evidence,
    prompts,
    reporting,
    searches,
    whole_amounts,
)
from assistant.providers.local.copied_arguments import Mentions
from assistant.providers.local.history import (
    FIND_TOOLS,
    RESERVED,
    Entry,
    Outcome,
    entries,
    exchange_before,
    open_request,
    up_to_previous_message,
)
from assistant.providers.local.interface import (
    CONTEXT_WINDOW,
    END,
    KEY_WORDS,
    LEAD_IN,
    LINE,
    MAX_OUTPUT_TOKENS,
    PROSE,
    QUESTION,
    Engine,
    Prompt,
    begun,
    json_grammar,
)
from assistant.providers.local.searches import Passage, Search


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
        self.has_dropped_a_request = False
        self.stop = Stop.DONE
        self.read = self.cached = self.written = 0

    def _consider(self, history: list[Entry]) -> None:
        self.history = history
        self.mentions = Mentions(history, self.tools)
        self.asked = open_request(history)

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
            return ModelTurn((yield from self._write(prompt, json_grammar(request.output_schema))))
        if self.history and isinstance(self.history[-1], Outcome):
            follow_up = yield from self._follow_up(self.history[-1])
            return follow_up or (yield from self._report())
        if request.choice.mode == "auto" and self.asked and (tool := self._wanted_tool()):
            if lookup := self._lookup_for(tool):
                return (yield from self._call(lookup, self.mentions.values(tool)))
            if self.mentions.missing(tool):
                return (yield from self._ask(tool))
            return (yield from self._call(tool))
        # The model would apologise for a request that the user has dropped.
        recalled = self.history[-1:] if self.has_dropped_a_request else self.history
        prompt = prompts.reply(request.system, self.loaded, recalled)
        return ModelTurn((yield from self._write(prompt, PROSE)))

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

    def _wanted_tool(self) -> ToolSpec | None:
        """Also drops from `asked` any messages that the last one has moved on from."""
        *earlier, last = self.asked
        if not earlier:
            return self._choose(self.tools)
        history = self.history
        self._consider(up_to_previous_message(history))
        self.asked = earlier
        pending = self._wanted_tool()
        lacked, request = self.mentions.missing(pending) if pending else [], [*self.asked, last]
        self._consider(history)
        self.asked = request
        if pending and not lacked:
            return self._choose(self.tools)
        is_answer = pending and (
            lacked != self.mentions.missing(pending) or self._lookup_for(pending)
        )
        if is_answer and not evidence.QUESTION.match(last):
            return pending
        self.asked, self.has_dropped_a_request = [last], bool(pending)
        tool = self._choose(self.tools)
        if tool and tool == pending:
            self.asked = request
        return tool

    def _choose(self, tools: Sequence[ToolSpec], *, may_chat: bool = True) -> ToolSpec | None:
        message = " ".join(self.asked)
        menu = choosing.menu_of(tools)
        found = {label: tool for label, tool in menu.items() if tool in self.found}
        loaded = {label: tool for label, tool in menu.items() if label not in found}
        table = choosing.routing_table(loaded, found, self.mentions.in_general(message))
        outcomes = [
            each.tool for each in exchange_before(self.history) if isinstance(each, Outcome)
        ]
        scores = evidence.weigh(menu, self.mentions, message, outcomes[-1] if outcomes else "")
        if may_chat:
            for label, tool in menu.items():
                # It would be no use to ask the user for that.
                if any(detail.from_a_result for detail in self.mentions.missing(tool)):
                    del scores[label]
        else:
            del scores[choosing.CHAT]
        return menu.get(choosing.choose(self._likely, table, scores))

    def _lookup_for(self, tool: ToolSpec) -> ToolSpec | None:
        """The tool that can say how much "all of it" is, if that is all that `tool` lacks."""
        match self.mentions.missing(tool):
            case [amount] if amount.money:
                before = Mentions(up_to_previous_message(self.history), self.tools)
                answers = len(self.asked) > 1 and before.missing(tool) == [amount]
                if whole_amounts.is_meant(self.asked, answers=answers):
                    return whole_amounts.lookup_for(tool, self.tools)
        return None

    def _ask(self, tool: ToolSpec) -> Generator[str, None, ModelTurn]:
        # One at a time, so that a bare number in answer can mean only one thing.
        message, missing = " ".join(self.asked), self.mentions.missing(tool)[0]
        prompt = prompts.question(message, missing)
        grammar = begun(prompts.opening(message, missing), QUESTION)
        return ModelTurn((yield from self._write(prompt, grammar)))

    def _call(
        self, tool: ToolSpec, given: dict[str, list[Any]] | None = None
    ) -> Generator[str, None, ModelTurn]:
        message = " ".join(self.asked)
        if searches.question_field(tool):
            words = yield from self._write(prompts.key_words(message), KEY_WORDS, shown=False)
            return self._calling(tool, Search(tool, self.history).first(words.strip(), message))
        schema = self.mentions.narrowed(tool, given or {})
        settled = {
            name: field["enum"][0]
            for name, field in schema["properties"].items()
            if len(field.get("enum", ())) == 1 and name in schema.get("required", ())
        }
        if len(settled) == len(schema["properties"]):
            return self._calling(tool, settled)
        earlier = self.history[: len(self.history) - max(0, 2 * len(self.asked) - 1)]
        prompt = prompts.arguments(tool, message, earlier)
        arguments = yield from self._write(prompt, f'" " {json_grammar(schema)}', shown=False)
        return self._calling(tool, arguments)

    def _calling(self, tool: ToolSpec, arguments: str | dict[str, Any]) -> ModelTurn:
        if not isinstance(arguments, str):
            arguments = json.dumps(arguments, ensure_ascii=False)
        call = Call(tool.name, arguments)
        return ModelTurn(calls=[catalogue.use(call) if tool in self.found else call])

    def _follow_up(self, outcome: Outcome) -> Generator[str, None, ModelTurn | None]:
        """The second step of a request that has two. The user's words alone say which tool."""
        called = self._tool_of(outcome)
        asked = open_request(self.history[:-1])
        if not (called and asked) or outcome.failed or self.request.choice.mode != "auto":
            return None
        if searches.question_field(called):
            again = Search(called, self.history).second(outcome)
            return self._calling(called, again) if again else None
        if not whole_amounts.is_meant(asked, answers=len(asked) > 1):
            return None
        self._consider(self.history[:-1])
        tool = self._wanted_tool()
        if tool and self._lookup_for(tool) == called:
            left = whole_amounts.left_for(tool, outcome.value)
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
        history = entries(self.request.turns)
        last = takewhile(lambda entry: isinstance(entry, Outcome), reversed(history))
        outcomes = [entry for entry in last if isinstance(entry, Outcome)][::-1]
        before, latest = history[: -len(outcomes)], outcomes[-1]
        if passage := self._passage(latest):
            yield passage.quoted
            return ModelTurn(passage.quoted)
        if latest.late:
            # The user's last message is about something else by now.
            message = f"What came of my earlier request to {latest.tool.replace('_', ' ')}?"
        else:
            said = (entry.text for entry in reversed(before) if isinstance(entry, UserTurn))
            message = " ".join(open_request(before)) or next(said, "")
            # A result that led to another call has served its purpose.
            step = next(t for t in reversed(self.request.turns) if isinstance(t, ResultsTurn))
            outcomes = outcomes[-len(step.results) :]
        if len(outcomes) == 1 and (rows := reporting.rows(latest)):
            grammar = begun("Aquí" if prompts.is_spanish(message) else "Here", LEAD_IN)
            text = yield from self._write(prompts.lead_in(message, latest), grammar)
            yield f"\n\n{rows}"
            return ModelTurn(f"{text}\n\n{rows}")
        told = [reporting.to_tell(outcome, message) for outcome in outcomes]
        grammar = LINE
        if any(map(reporting.problems, outcomes)):
            # The model would first say that all is well.
            opening = "Hay un problema." if prompts.is_spanish(message) else "There is a problem."
            grammar = begun(opening, LINE)
        text = yield from self._write(prompts.report(message, told), grammar)
        for outcome in outcomes:
            if addition := reporting.left_out(outcome, text):
                yield f" {addition}"
                text += f" {addition}"
        return ModelTurn(text)

    def _passage(self, outcome: Outcome) -> Passage | None:
        tool = self._tool_of(outcome)
        if tool and searches.question_field(tool):
            return Search(tool, self.history).answer(outcome)
        is_a_page = tool and tool_words.terms(tool.name)[:1] == ("get",)
        return Passage.of(outcome.fields) if is_a_page and "status" not in outcome.fields else None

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
