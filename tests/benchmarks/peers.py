"""What Sayso is measured beside. Each class is one conversation, and `cycle` gives the answer."""

import asyncio
import json
import uuid
from functools import cache

import agents
import openai
import psycopg
from django.conf import settings

from assistant.loop.snapshots import INSTRUCTIONS, RULES
from tests.benchmarks import model, tools

SYSTEM_PROMPT = f"{INSTRUCTIONS} {RULES}"
RESULTS = {"get_order_status": model.STATUS, "send_note": model.SENT}
STREAMING = {"stream": True, "stream_options": {"include_usage": True}}


class Floor:
    """A bare loop on the SDK, which stores nothing and asks nobody."""

    client = staticmethod(cache(openai.OpenAI))
    functions = [
        {
            "type": "function",
            "function": {"name": t.name, "description": t.description, "parameters": t.parameters},
        }
        for t in (tools.get_order_status, tools.send_note)
    ]

    def __init__(self):
        self.messages = [{"role": "system", "content": SYSTEM_PROMPT}]

    def cycle(self, text):
        self.messages.append({"role": "user", "content": text})
        while calls := self.step():
            for made in calls:
                json.loads(made["function"]["arguments"])
                result = json.dumps(RESULTS[made["function"]["name"]])
                self.messages.append(
                    {"role": "tool", "tool_call_id": made["id"], "content": result}
                )
        return self.messages[-1]["content"]

    def step(self):
        text, calls = "", []
        for chunk in self.client().chat.completions.create(
            model=model.NAME, messages=self.messages, tools=self.functions, **STREAMING
        ):
            for choice in chunk.choices:
                text += choice.delta.content or ""
                for part in choice.delta.tool_calls or ():
                    if part.id:
                        function = {"name": part.function.name, "arguments": ""}
                        calls.append({"id": part.id, "type": "function", "function": function})
                    calls[-1]["function"]["arguments"] += part.function.arguments or ""
        said = {"tool_calls": calls} if calls else {"content": text}
        self.messages.append({"role": "assistant", **said})
        return calls


@agents.function_tool
async def get_order_status(order_id: str) -> str:
    """Looks up an order."""
    return json.dumps(model.STATUS)


@agents.function_tool(needs_approval=True)
async def send_note(to: str, text: str) -> str:
    """Sends a note."""
    return json.dumps(model.SENT)


@cache
def _agents_world():
    agents.set_tracing_disabled(True)
    agent = agents.Agent(
        name="Support",
        instructions=SYSTEM_PROMPT,
        model=agents.OpenAIChatCompletionsModel(model.NAME, openai.AsyncOpenAI()),
        model_settings=agents.ModelSettings(include_usage=True),
        tools=[get_order_status, send_note],
    )
    port = settings.DATABASES["default"]["PORT"]
    database = psycopg.connect(host="127.0.0.1", port=port, user="postgres", autocommit=True)
    database.execute("CREATE SCHEMA peer CREATE TABLE runs (id uuid PRIMARY KEY, state text)")
    return agent, database, asyncio.new_event_loop()


class AgentsSdk:
    """The OpenAI Agents SDK, with its history or its paused run in one PostgreSQL row."""

    def __init__(self):
        self.agent, self.database, self.loop = _agents_world()
        self.id = uuid.uuid4()
        self.database.execute("INSERT INTO peer.runs VALUES (%s, '[]')", [self.id])

    def cycle(self, text):
        return self.loop.run_until_complete(self._cycle(text))

    async def _cycle(self, text):
        paused = await self._run([*json.loads(self._load()), {"role": "user", "content": text}])
        self._store(paused.to_state().to_string())
        state = await agents.RunState.from_string(self.agent, self._load())
        [request] = state.get_interruptions()
        state.approve(request)
        done = await self._run(state)
        self._store(json.dumps(done.to_input_list()))
        return done.final_output

    async def _run(self, given):
        run = agents.Runner.run_streamed(self.agent, given)
        async for _ in run.stream_events():
            pass
        return run

    def _load(self):
        query = "SELECT state FROM peer.runs WHERE id = %s"
        return self.database.execute(query, [self.id]).fetchone()[0]

    def _store(self, state):
        self.database.execute("UPDATE peer.runs SET state = %s WHERE id = %s", [state, self.id])
