"""The full fault run: python -m tests.faults"""

import argparse
import itertools
import random
import shutil
import sys
import tempfile
from functools import partial

from tests.faults import chaos
from tests.faults.run import run

parser = argparse.ArgumentParser(prog="python -m tests.faults", description=__doc__)
parser.add_argument("--approvals", type=int, default=1000, help="at least this many")
parser.add_argument("--faults", type=int, default=100, help="at least this many")
parser.add_argument("--seed", type=int, default=1)
parser.add_argument("--users", type=int, default=12)
parser.add_argument("--embedded", action="store_true", help="one process on SQLite; only kills")
parser.add_argument("--without-claim", action="store_true", help="a run that has to fail")
parser.add_argument("--broken-payer", action="store_true", help="another that has to fail")
options = parser.parse_args()

kinds = chaos.AIMED_KILLS if options.embedded else chaos.EVERY_FAULT
shuffled = random.Random(options.seed).sample(kinds, len(kinds))
folder = tempfile.mkdtemp(prefix="sayso-faults-")
print(f"Logs are in {folder}, which is kept if the run fails.", flush=True)
verdict = run(
    folder,
    list(itertools.islice(itertools.cycle(shuffled), options.faults)),
    approvals=options.approvals,
    seed=options.seed,
    users=options.users,
    embedded=options.embedded,
    broken=[name for name in ("without_claim", "broken_payer") if getattr(options, name)],
    report=partial(print, flush=True),
)
print(f"\n{verdict}")
if not verdict.has_passed:
    sys.exit(1)
shutil.rmtree(folder)
