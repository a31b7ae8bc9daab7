"""SQLite in the data folder, or PostgreSQL."""

from typing import Annotated, Any

from environ import Env
from pydantic import Field

from project.core.environment import setting, url_setting
from project.settings.limits import SAYSO_TOOL_SECONDS
from project.settings.site import SAYSO_DATA_DIR
from project.settings.workers import SAYSO_LEASE_SECONDS

DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
DATABASES: dict[str, dict[str, Any]] = {
    "default": url_setting("DATABASE_URL", ["postgresql", "postgres", "sqlite"], Env.db_url_config)
    or {"ENGINE": "django.db.backends.sqlite3", "NAME": SAYSO_DATA_DIR / "db.sqlite3"}
}
if DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    # An immediate transaction waits for the write lock; a deferred one would fail on meeting it.
    DATABASES["default"]["OPTIONS"] = {
        "transaction_mode": "IMMEDIATE",
        # Longer than the largest import holds that lock.
        "timeout": 120,
        # What is erased is overwritten, not left in the file's free pages.
        "init_command": "PRAGMA journal_mode=WAL;PRAGMA secure_delete=ON",
    }
else:
    DATABASES["default"]["ENGINE"] = "project.core.postgresql"
    # A process that freezes inside a transaction must not hold its locks for ever.
    DATABASES["default"]["LONGEST_PAUSE_SECONDS"] = SAYSO_TOOL_SECONDS + SAYSO_LEASE_SECONDS
    DATABASES["default"]["OPTIONS"] = {
        # A server that vanishes without a word is noticed within a minute.
        "connect_timeout": 10,
        "keepalives_idle": 30,
        "keepalives_interval": 10,
        "tcp_user_timeout": 60_000,
        **DATABASES["default"].get("OPTIONS", {}),
        "pool": {
            "min_size": 2,
            "max_size": setting("SAYSO_DATABASE_CONNECTIONS", Annotated[int, Field(ge=2)], 20),
            # Short, because the pauses between its tries double until then.
            "reconnect_timeout": 6,
        },
    }
