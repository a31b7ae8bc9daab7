"""Time and peak memory of the `import` command: python -m tests.benchmarks.importing [ORDERS...]

Each run is a process of its own, on a fresh SQLite database. See docs/benchmarks.md.
"""

import csv
import os
import sqlite3
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import date, timedelta
from pathlib import Path

import openpyxl

from tests.support.site import Site

HEADER = [
    *["Order ID", "Customer ID", "Customer email", "Status", "Order date", "Total"],
    *["Carrier", "Tracking link", "Item"],
]


def rows(count):
    """Each customer has two orders, and each order one item."""
    yield HEADER
    for n in range(count):
        customer, placed = n // 2, date(2025, 1, 1) + timedelta(n % 365)
        yield [
            *[f"ORD-{n}", f"C-{customer}", f"c{customer}@example.com", "shipped", placed],
            *[(n % 50_000) / 100, "UPS", f"https://tracking.example.com/1Z{n}", f"Item {n % 900}"],
        ]


def write(path, count):
    if path.suffix == ".csv":
        with path.open("w", newline="") as file:
            csv.writer(file).writerows(rows(count))
        return
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    for row in rows(count):
        sheet.append(row)
    book.save(path)


def longest_wait(database, done):
    """How long another writer has to wait for the lock."""
    longest = 0
    with closing(sqlite3.connect(database, timeout=600)) as other:
        while not done.wait(0.1):
            asked = time.monotonic()
            other.executescript("BEGIN IMMEDIATE; ROLLBACK")
            longest = max(longest, time.monotonic() - asked)
    return longest


def measure(suffix, count):
    with tempfile.TemporaryDirectory() as folder:
        site, path = Site(folder), Path(folder) / f"orders{suffix}"
        write(path, count)
        site.manage("migrate")
        started, done = time.monotonic(), threading.Event()
        with ThreadPoolExecutor() as pool:
            waited = pool.submit(
                longest_wait, Path(site.env["SAYSO_DATA_DIR"]) / "db.sqlite3", done
            )
            usage = os.wait4(site.spawn("import", path).pid, 0)[2]
            seconds = time.monotonic() - started
            done.set()
        assert f"Orders: {count:,} new" in site.log.read_text(), site.log.read_text()
        print(
            f"{count:>7,} {suffix:5} {path.stat().st_size / 1e6:5.1f} MB file,",
            f"{usage.ru_utime + usage.ru_stime:5.1f} s of CPU, {seconds:5.1f} s in all,",
            # Linux counts it in KiB.
            f"peak {usage.ru_maxrss * 1024 / 1e6:.0f} MB,",
            f"another writer waited {waited.result():.1f} s",
            flush=True,
        )


if __name__ == "__main__":
    for count in map(int, sys.argv[1:] or [25_000, 100_000]):
        for suffix in (".csv", ".xlsx"):
            measure(suffix, count)
