"""What the server answers, in a form that suits every protocol."""

import json
import threading
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Reply:
    text: str = ""
    # Pairs of name and argument text.
    calls: tuple = ()
    ids: tuple | None = None
    thought: str | None = None
    # "done", "truncated", "refused", or a stop reason in the protocol's own words.
    stop: str = "done"
    # The whole prompt, the output, cache reads and cache writes.
    tokens: tuple = (100, 20, 0, 0)
    # How the stream ends early, if it does: "cut", "dropped", "error", or never: "comments".
    fault: str = ""
    pace: float = 0
    delay: float = 0
    gate: threading.Event | None = None
    status: int = 200
    retry_after: float | str | None = None
    message: str = ""
    too_long: bool = False
    recording: bytes | None = None

    def __add__(self, other):
        """Join text and calls, and keep the modifiers of both sides."""
        modifiers = {k: v for k, v in vars(other).items() if v != getattr(Reply, k)}
        joined = {"text": self.text + other.text, "calls": self.calls + other.calls}
        return replace(self, **modifiers | joined)

    def thinking(self, thought="Let me think."):
        """Begin with reasoning, signed as the protocol signs it."""
        return replace(self, thought=thought)

    def truncated(self):
        """Run out of output tokens. Use `raw_call` for arguments that stop halfway."""
        return self.stopped("truncated")

    def refused(self):
        return self.stopped("refused")

    def stopped(self, reason):
        return replace(self, stop=reason)

    def cut(self):
        """End the body cleanly after the content, without the closing events."""
        return replace(self, fault="cut")

    def dropped(self):
        """Drop the connection after the content."""
        return replace(self, fault="dropped")

    def erring(self):
        """Send an overload error in place of the closing events."""
        return replace(self, fault="error")

    def only_comments(self):
        """Send keep-alive comments for ever, and no event."""
        return replace(self, fault="comments")

    def delayed(self, seconds):
        """Stay silent for a while before answering."""
        return replace(self, delay=seconds)

    def paced(self, seconds):
        """Pause between the events of a stream."""
        return replace(self, pace=seconds)

    def held(self, gate):
        """Wait for `gate` after the first word of text or, with no text, before the end."""
        return replace(self, gate=gate)

    def with_ids(self, *ids):
        """Give the calls these ids in place of fresh ones."""
        return replace(self, ids=ids)

    def using(self, input_tokens, output_tokens, cache_read=0, cache_write=0):
        return replace(self, tokens=(input_tokens, output_tokens, cache_read, cache_write))


def say(text):
    return Reply(text=text)


def call(name, /, **arguments):
    return raw_call(name, json.dumps(arguments))


def raw_call(name, arguments_text):
    return Reply(calls=((name, arguments_text),))


def fail(status, retry_after=None, message="The request failed."):
    return Reply(status=status, retry_after=retry_after, message=message)


def overflow():
    """The protocol's own error for a prompt that is too long."""
    return Reply(status=400, too_long=True)


def recorded(body, status=200):
    """These bytes as they are, except that a whole JSON reply is framed as a stream."""
    return Reply(status=status, recording=body)
