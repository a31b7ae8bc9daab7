"""Telling a full disk from other failures."""

import errno
import sqlite3
import tempfile
from pathlib import Path

from django.db import OperationalError, connection, transaction

NO_ROOM = {errno.ENOSPC, errno.EDQUOT, errno.EFBIG}
POSTGRESQL_DISK_FULL = "53100"
# What SQLite says when it has no room even to open its journal.
SQLITE_VAGUE = {sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN}
TRIAL_BYTES = 256 * 1024


def was_full(error: BaseException | None) -> bool:
    """Whether this error, or one that led to it, came of a full disk."""
    if error is None:
        return False
    sqlite_code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return (
        getattr(error, "errno", None) in NO_ROOM
        or getattr(error, "sqlstate", None) == POSTGRESQL_DISK_FULL
        or sqlite_code == sqlite3.SQLITE_FULL
        or (sqlite_code in SQLITE_VAGUE and is_full())
        or was_full(error.__context__)
    )


def is_full() -> bool:
    """Try a small write on the database's disk, with no lock and no change to the database."""
    try:
        if connection.vendor == "sqlite":
            _write_beside(Path(connection.settings_dict["NAME"]))
        else:
            _spill_a_query()
    except OSError as error:
        return error.errno in NO_ROOM
    except OperationalError as error:
        return was_full(error)
    return False


def _write_beside(database: Path) -> None:
    with tempfile.TemporaryFile(dir=database.parent) as trial:
        # After a hole, which takes no room, so as to meet any limit on a file's size too.
        trial.seek(database.stat().st_size if database.exists() else 0)
        trial.write(bytes(TRIAL_BYTES))


@transaction.atomic
def _spill_a_query() -> None:
    # The server may be on another machine. Rows that outgrow `work_mem` go to its disk.
    with connection.cursor() as cursor:
        cursor.execute("SET LOCAL work_mem = '64kB'")
        cursor.execute("SELECT count(*) FROM generate_series(1, %s)", [TRIAL_BYTES // 14])
