import json
from contextlib import nullcontext

import pytest

from tests.support.deployment import Deployment, ask, at_rest, decide
from tests.support.model_server import call, say
from tests.support.servers import PgBouncer, Postgres
from tests.support.site import Site

pytestmark = pytest.mark.slow

PROBE = """
import json, time
from django.core.management import call_command
from django.db import connection, transaction
from project.accounts.models import User
from project.core.database import OUTAGE, take_turns

def ask(sql):
    with connection.cursor() as cursor:
        cursor.execute(sql)
        return cursor.fetchone()[0]

call_command("migrate", verbosity=0)
found = {"jit": ask("SHOW jit")}
plans = "SELECT count(*) FROM pg_prepared_statements"
with transaction.atomic():
    from_migrating = ask(plans)
    User(pk=1).lock()
    User.objects.count()
    found["plans kept"] = ask(plans) - from_migrating
numbers = "SELECT generate_series(1, 500)"
with connection.chunked_cursor() as cursor:
    cursor.execute(numbers)
    found["rows"] = sum(1 for batch in iter(lambda: cursor.fetchmany(100), []) for row in batch)
    found["in batches"] = hasattr(cursor.cursor, "name")
try:
    with transaction.atomic():
        found["within"] = [ask("SHOW jit"), ask("SHOW idle_in_transaction_session_timeout")]
        take_turns()
        User.objects.create(username="frozen")
        ask("SELECT set_config('idle_in_transaction_session_timeout', '1', true)")
        time.sleep(0.3)
        ask("SELECT 1")
except OUTAGE:
    found["undone"] = not User.objects.filter(username="frozen").exists()
print(json.dumps(found))
"""
MODES = {
    "direct": None,
    "session": {"pool_mode": "session"},
    # Each transaction finds a session that remembers nothing, as another's would.
    "transaction": {"pool_mode": "transaction", "server_reset_query_always": 1},
}


@pytest.fixture(scope="module")
def postgres():
    with Postgres() as server:
        yield server


@pytest.mark.parametrize("mode", MODES)
def test_migrations_long_reads_and_the_limit_on_a_frozen_transaction(postgres, tmp_path, mode):
    with PgBouncer(postgres, **MODES[mode]) if MODES[mode] else nullcontext(postgres) as server:
        seconds = {"SAYSO_TOOL_SECONDS": "40", "SAYSO_LEASE_SECONDS": "30"}
        site = Site(tmp_path, DATABASE_URL=server.url, **seconds)
        found = json.loads(site.manage("shell", "-v0", "-c", PROBE).stdout.splitlines()[-1])
    assert found == {
        "jit": "on" if mode == "transaction" else "off",
        "plans kept": 1 if mode == "direct" else 0,
        "rows": 500,
        "in batches": mode == "direct",
        "within": ["off", "70s"],
        "undone": True,
    }


def test_an_approved_write_runs_through_transaction_pooling(postgres, tmp_path, model):
    model.script(call("add_company", name="Pooled"), say("Added."))
    deployment = Deployment(tmp_path, SAYSO_TOOLS="tests.support.tools", **model.env)
    deployment.postgres = PgBouncer(postgres, default_pool_size=3, **MODES["transaction"])
    deployment.site.env["DATABASE_URL"] = deployment.postgres.url
    with deployment:
        customer = deployment.api("customer")
        path = ask(customer, "Add it.")
        decide(deployment.api("supervisor"), at_rest(customer, path)["calls"][0])
        page = at_rest(customer, path)
    assert (page["calls"][0]["state"], page["messages"][-1]["text"]) == ("succeeded", "Added.")
