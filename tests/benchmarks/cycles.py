"""CPU, queries and storage for a cycle, beside the floor and the OpenAI Agents SDK."""

import itertools
import time
from statistics import median

from django.db import connection

from project.audit import checkpoints
from project.operations.startup import calm_the_collector
from tests.benchmarks import model
from tests.benchmarks.in_process import Sayso, queries
from tests.benchmarks.peers import AgentsSdk, Floor
from tests.benchmarks.table import Row

CONTENDERS = [Floor, AgentsSdk, Sayso]
WARM_UPS, FIRST_CYCLES = 10, 60
# Their median stands for the 100th.
AROUND_THE_100TH = slice(95, 104)

numbers = itertools.count()


def cpu_of(conversation):
    text, started = model.message(next(numbers)), time.process_time()
    answer = conversation.cycle(text)
    milliseconds = 1000 * (time.process_time() - started)
    assert answer == model.ANSWER, answer
    return milliseconds


def compare(rounds):
    floor, peer, ours = (median(times) for times in zip(*rounds, strict=True))
    figures = (
        f"{ours:.1f} ms, {ours / floor:.2f}x the floor's {floor:.1f} ms;"
        f" Agents SDK {peer:.1f} ms, {peer / floor:.2f}x"
    )
    return floor, peer, ours, figures


def stored_bytes():
    """Sayso's tables and indexes on disk, with the audit chain sealed, and without dead rows."""
    checkpoints.make()
    with connection.cursor() as cursor:
        cursor.execute("VACUUM FULL")
        cursor.execute(
            "SELECT sum(pg_total_relation_size(relid)) FROM pg_stat_user_tables"
            " WHERE schemaname = 'public'"
        )
        return int(cursor.fetchone()[0])


def measure():
    # As in a Sayso process, and for all three alike.
    calm_the_collector()
    # Taking turns, so that a change in the machine's speed falls on all three alike.
    rounds = [[cpu_of(new()) for new in CONTENDERS] for _ in range(WARM_UPS + FIRST_CYCLES)]
    _, peer, ours, figures = compare(rounds[WARM_UPS:])
    yield Row("CPU for a cycle", figures, "no more than the Agents SDK", ours <= peer)

    sizes, counts, rounds = {0: stored_bytes()}, {}, []
    conversations = [new() for new in CONTENDERS]
    for number in range(1, AROUND_THE_100TH.stop + 1):
        with queries() as seen:
            rounds.append([cpu_of(conversation) for conversation in conversations])
        counts[number] = len(seen)
        if number in (50, 100):
            sizes[number] = stored_bytes()
    floor, _, ours, figures = compare(rounds[AROUND_THE_100TH])
    yield Row("CPU at the 100th cycle", figures, "2x the floor", ours <= 2 * floor)
    figures = f"{counts[1]} in the first, {counts[2]} in the second, {counts[100]} in the 100th"
    yield Row("Queries in a cycle", figures, "no more than the first", counts[100] <= counts[1])

    half, whole = ((sizes[number] - sizes[0]) / 1e6 for number in (50, 100))
    is_met = whole <= 1.5 and whole <= 2.2 * half
    yield Row(
        "Stored for 100 cycles", f"{whole:.2f} MB; {half:.2f} MB for 50", "linear, 1.5 MB", is_met
    )
