"""How the tests are chosen and ordered. It is here because pytest reads options from the root."""

import os

import pytest
from _pytest import runner

# These take longest and mostly wait, so they start first and the quick ones fill in around them.
FIRST = ("tests/faults", "tests/browser", "tests/test_routes.py", "tests/approvals/test_promises")
SLOW_FIXTURES = {"browser", "small_model", "grown"}
# NumPy's threads wait by spinning, which starves the other tests.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def pytest_addoption(parser):
    parser.addoption("--fail-on-skip", action="store_true", help="Count a skip as a failure.")
    parser.addoption(
        "--only-database-tests",
        action="store_true",
        help="Leave out the tests that TEST_DATABASE makes no difference to.",
    )


def pytest_itemcollected(item):
    if SLOW_FIXTURES & {*item.fixturenames}:
        item.add_marker("slow")


def pytest_runtest_protocol(item, nextitem):
    return runner.pytest_runtest_protocol(item, nextitem)


# CPython maps memory for frames in blocks of 16 kB, and unmaps each on return, which takes a tenth
# of the tests' time. One outsize frame gets a block with room for all the calls under it.
pytest_runtest_protocol.__code__ = pytest_runtest_protocol.__code__.replace(co_stacksize=2**16)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    """Lets `only_if_slow` fail a test that lacks the mark."""
    os.environ["TEST_IS_EVERYDAY"] = "" if item.get_closest_marker("slow") else "1"


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    items.sort(key=lambda item: not item.nodeid.startswith(FIRST))
    config.hook.pytest_deselected(items=[item for item in items if not applies(item)])
    items[:] = filter(applies, items)


def applies(item):
    if item.get_closest_marker("row_locks") and os.environ.get("TEST_DATABASE") != "postgresql":
        return False
    return uses_database(item) or not item.config.getoption("--only-database-tests")


def uses_database(item):
    # What a page looks like does not depend on the database.
    if "live_server" in item.fixturenames:
        return False
    return item.get_closest_marker("django_db") or {"db", "transactional_db"} & {*item.fixturenames}


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--fail-on-skip"):
        report.outcome = "failed"
        report.longrepr = f"Not allowed to skip: {report.longrepr}"
    return report
