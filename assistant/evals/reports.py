"""What a run of cases came to: as JSON, and as text for a terminal."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from assistant.evals.conversations import TurnTrial
from assistant.evals.trials import Attempt, Trial
from assistant.tools.tool import Json
from project.core.text import printable

NO_CALL, ERROR = "(no call)", "(error)"
LONGEST_LINE = 200
# The report's keys for how many were right, and of how many.
SHARES = {
    "Right tool": ("right_tool", "cases"),
    "Right arguments": ("right_arguments", "call_cases"),
    "Rightly no call": ("rightly_no_call", "no_call_cases"),
    "Conversations": ("right_conversations", "conversations"),
    "Turns": ("right_turns", "turns"),
}


def summary(model: str, attempts: list[Attempt]) -> Json:
    trials = [trial for trial in attempts if isinstance(trial, Trial)]
    turns = [turn for turn in attempts if isinstance(turn, TurnTrial)]
    wrong_turns = [turn for turn in turns if turn.faults]
    conversations = {turn.line for turn in turns}
    with_tool = [trial for trial in trials if trial.case.tool]
    without = [trial for trial in trials if not trial.case.tool]
    usages = [usage for trial in attempts for usage in trial.usages]
    costs = [trial.usd for trial in attempts if trial.usd is not None]
    confusion: dict[str, Counter[str]] = defaultdict(Counter)
    for trial in trials:
        chosen = ERROR if trial.error else trial.chosen or NO_CALL
        confusion[trial.case.tool or NO_CALL][chosen] += 1
    return {
        "model": model,
        "cases": len(trials),
        "right_tool": sum(trial.has_right_tool for trial in trials),
        "call_cases": len(with_tool),
        "right_arguments": sum(trial.has_right_arguments for trial in with_tool),
        "no_call_cases": len(without),
        "rightly_no_call": sum(trial.has_right_tool for trial in without),
        "conversations": len(conversations),
        "right_conversations": len(conversations - {turn.line for turn in wrong_turns}),
        "turns": len(turns),
        "right_turns": len(turns) - len(wrong_turns),
        "errors": sum(bool(trial.error) for trial in attempts),
        "confusion": {name: dict(row.most_common()) for name, row in sorted(confusion.items())},
        "input_tokens": sum(usage.input_tokens for usage in usages),
        "cached_tokens": sum(usage.cache_read_tokens for usage in usages),
        "output_tokens": sum(usage.output_tokens for usage in usages),
        "usd": float(sum(costs)) if len(costs) == len(attempts) else None,
        "seconds": round(sum(trial.seconds for trial in attempts), 2),
        "misses": [_miss(trial) for trial in trials if _is_miss(trial)],
        "wrong_turns": list(map(_wrong_turn, wrong_turns)),
    }


def as_text(report: Json) -> str:
    cost = "not known for this model" if report["usd"] is None else f"{report['usd']:.4f} USD"
    faults = [*_misses(report["misses"]), *_wrong_turns(report["wrong_turns"])]
    lines = [
        *(line[:LONGEST_LINE] for line in faults),
        *_confusion(report["confusion"]),
        f"Model            {report['model']}",
        *(
            f"{label:16} {report[right]} of {report[of]} ({report[right] / report[of]:.1%})"
            for label, (right, of) in SHARES.items()
            if report[of]
        ),
        f"Tokens           {report['input_tokens']:,} in ({report['cached_tokens']:,} cached), "
        f"{report['output_tokens']:,} out",
        f"Cost             {cost}",
        f"Time             {report['seconds']:.1f} s",
    ]
    return "\n".join(map(printable, lines))


def _is_miss(trial: Trial) -> bool:
    return not (trial.has_right_arguments if trial.case.tool else trial.has_right_tool)


def _miss(trial: Trial) -> Json:
    return {
        "line": trial.line,
        "message": trial.case.message,
        "expected": {"tool": trial.case.tool, "arguments": trial.case.arguments or {}},
    } | _done(trial)


def _wrong_turn(turn: TurnTrial) -> Json:
    place = {"line": turn.line, "turn": turn.number, "message": turn.exchange.user}
    return place | {"faults": turn.faults} | _done(turn)


def _done(attempt: Attempt) -> Json:
    calls = [{"tool": call.name, "arguments": call.arguments} for call in attempt.calls]
    return {"calls": calls, "text": attempt.text, "error": attempt.error}


def _wrong_turns(turns: list[Json]) -> Iterator[str]:
    for turn in turns:
        yield f"Line {turn['line']}, turn {turn['turn']}: {turn['message']}"
        yield from (f"  {fault}" for fault in turn["faults"])
        yield f"  answer: {turn['text'] or '(none)'}"
        yield ""


def _misses(misses: list[Json]) -> Iterator[str]:
    for miss in misses:
        tool, arguments = miss["expected"].values()
        calls = ", ".join(f"{call['tool']} {call['arguments']}" for call in miss["calls"])
        yield f"Line {miss['line']}: {miss['message'] or '(after a result)'}"
        yield f"  expected {tool or NO_CALL} {arguments or ''}".rstrip()
        yield f"  got      {miss['error'] or calls or NO_CALL + ' ' + miss['text']}"
        yield ""


def _confusion(confusion: dict[str, dict[str, int]]) -> Iterator[str]:
    if not confusion:
        return
    # A row for each pair that occurred: a grid would not fit a large catalogue.
    width = max(map(len, ["Expected", *confusion]))
    yield f"{'Expected':{width}}  Cases  Chosen"
    for expected, row in confusion.items():
        for index, (chosen, count) in enumerate(row.items()):
            label = "" if index else expected
            yield f"{label:{width}}  {count:5}  {chosen}{'' if chosen == expected else '  (wrong)'}"
    yield ""
