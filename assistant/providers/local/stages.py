"""One request, broken into steps that a small model can manage.

After a user's message: choose a tool, then write its arguments or ask for what is missing. In a
large catalogue, search for tools first.
After results: report them.
"""

import json
from collections.abc import Generator, Sequence
from contextlib import closing
from itertools import islice, takewhile

from assistant.providers.base import (
    Call,
    ContextOverflowError,
    ModelTurn,
    ProviderError,
    Reply,
    Request,
    Stop,
    ToolSpec,
    Usage,
    UserTurn,
)
from assistant.providers.errors import gettext_noop
from assistant.providers.local import catalogue, choosing, prompts
from assistant.providers.local.copied_arguments import Mentions
from assistant.providers.local.history import (
    FIND_TOOLS,
    RESERVED,
    Outcome,
    entries,
    left_out,
    open_request,
)
from assistant.providers.local.interface import (
    CONTEXT_WINDOW,
    END,
    LINE,
    MAX_OUTPUT_TOKENS,
    PROSE,
    QUESTION,
    Engine,
    Prompt,
    json_grammar,
)


class Dialogue:
    def __init__(self, engine: Engine, request: Request) -> None:
        self.engine = engine
        self.request = request
        self.history = entries(request.turns)
        self.loaded = [tool for tool in request.tools if tool.name not in RESERVED]
        found = catalogue.found(request.turns)
        self.must_search = found is None and FIND_TOOLS in (tool.name for tool in request.tools)
        self.found = [tool for tool in found or () if tool not in self.loaded]
        self.tools = self.loaded + self.found
        self.mentions = Mentions(self.history, self.tools)
        self.asked = open_request(self.history)
        self.stop = Stop.DONE
        self.read = self.cached = self.written = 0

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
            return (yield from self._report())
        if request.choice.mode == "auto" and self.asked and (tool := self._wanted_tool()):
            if missing := self.mentions.missing(tool):
                prompt = prompts.question(" ".join(self.asked), missing)
                return ModelTurn((yield from self._write(prompt, QUESTION)))
            return (yield from self._call(tool))
        prompt = prompts.reply(request.system, self.loaded, self.history)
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
        tool = self._choose(self.tools)
        if tool and len(self.asked) > 1 and self.mentions.missing(tool):
            last = self.asked[-1]
            if not self.mentions.supplied(tool, last):
                # Our question went unanswered, so the user has moved on.
                self.asked = [last]
                return self._choose(self.tools)
        return tool

    def _choose(self, tools: Sequence[ToolSpec], *, may_chat: bool = True) -> ToolSpec | None:
        message = " ".join(self.asked)
        menu = choosing.menu_of(tools)
        found = {label: tool for label, tool in menu.items() if tool in self.found}
        loaded = {label: tool for label, tool in menu.items() if label not in found}
        table = choosing.routing_table(loaded, found, self.mentions.in_general(message))
        evidence = choosing.weigh(menu, self.mentions, message)
        if not may_chat:
            del evidence[choosing.CHAT]
        return menu.get(choosing.choose(self._likely, table, evidence))

    def _call(self, tool: ToolSpec) -> Generator[str, None, ModelTurn]:
        schema = self.mentions.narrowed(tool)
        settled = {
            name: field["enum"][0]
            for name, field in schema["properties"].items()
            if len(field.get("enum", ())) == 1 and name in schema.get("required", ())
        }
        if len(settled) == len(schema["properties"]):
            arguments = json.dumps(settled, ensure_ascii=False)
        else:
            earlier = self.history[: len(self.history) - max(0, 2 * len(self.asked) - 1)]
            prompt = prompts.arguments(tool, " ".join(self.asked), earlier)
            arguments = yield from self._write(prompt, f'" " {json_grammar(schema)}', shown=False)
        call = Call(tool.name, arguments)
        return ModelTurn(calls=[catalogue.use(call) if tool in self.found else call])

    def _report(self) -> Generator[str, None, ModelTurn]:
        last = takewhile(lambda entry: isinstance(entry, Outcome), reversed(self.history))
        outcomes = [entry for entry in last if isinstance(entry, Outcome)][::-1]
        before = self.history[: -len(outcomes)]
        if outcomes[-1].late:
            # The user's last message is about something else by now.
            message = f"What came of my earlier request to {outcomes[-1].tool.replace('_', ' ')}?"
        else:
            said = (entry.text for entry in reversed(before) if isinstance(entry, UserTurn))
            message = " ".join(open_request(before)) or next(said, "")
        text = yield from self._write(prompts.report(message, outcomes), LINE)
        for outcome in outcomes:
            if addition := left_out(outcome, text):
                yield f" {addition}"
                text += f" {addition}"
        return ModelTurn(text)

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
                piece = piece.rstrip("\n") if grammar == LINE else piece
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
