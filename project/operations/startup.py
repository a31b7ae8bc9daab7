"""What must be true before Sayso takes its first message."""

import gc
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.core.management import CommandError
from django.db import connection
from filelock import FileLock, Timeout

from assistant.profiles import language_models
from assistant.providers.base import ProviderSetupError
from assistant.tools import registry
from project.accounts import encryption
from project.audit import checkpoints
from project.core.environment import refuse


@contextmanager
def alone_in_the_data_folder() -> Iterator[None]:
    """Without Redis, two servers would miss each other's live updates."""
    # The system lets go of it however the process ends.
    lock = FileLock(settings.SAYSO_DATA_DIR / "serve.lock", blocking=False)
    try:
        if not settings.REDIS_URL:
            lock.acquire()
    except Timeout:
        raise CommandError(
            f"Sayso is already running on {settings.SAYSO_DATA_DIR}. "
            "Stop it first, or set another SAYSO_DATA_DIR."
        ) from None
    try:
        yield
    finally:
        lock.release()


def check_settings() -> None:
    if not settings.SAYSO_MODEL:
        refuse("SAYSO_MODEL", "Name a model, such as anthropic:claude-sonnet-5-6.")
    models = [(name, getattr(settings, name)) for name in ["SAYSO_MODEL", "SAYSO_FALLBACK_MODEL"]]
    models += [("SAYSO_ASSISTANT_MODELS", model) for model in settings.SAYSO_ASSISTANT_MODELS]
    for name, model in models:
        try:
            if model:
                language_models.provider(model)
        except ProviderSetupError as error:
            refuse(name, str(error))
    registry.check()
    check_database()


def check_database() -> None:
    try:
        # Not from the pool, which would keep trying for half a minute.
        connection.Database.connect(**connection.get_connection_params()).close()  # type: ignore[attr-defined]
    except connection.Database.Error as error:  # type: ignore[attr-defined]
        refuse("DATABASE_URL", str(error).splitlines()[0])


def check_secret_key() -> None:
    """Better found now than by someone who is signing in."""
    if any(encryption.unreadable()):
        refuse(
            "SAYSO_SECRET_KEY",
            "Second factors were stored under another key. Put it back, or run `rekey`.",
        )


def check_not_restored() -> None:
    """A database that has gone back in time would do again what was done since."""
    copies = checkpoints.copies_path()
    try:
        with copies.open("rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - 4096))
            signed = json.loads(file.readlines()[-1])["position"]
    except (FileNotFoundError, LookupError, ValueError):
        return
    # One with no checkpoint at all is new.
    if (last := checkpoints.latest()) and last.position < signed:
        raise CommandError(
            f"The database is older than {copies}. If you restored it, run `after_restore`, or "
            "rename that file if another machine ran it. If not, run `audit verify`."
        )


def calm_the_collector() -> None:
    """The SDKs' modules are never garbage, and the ORM's objects rarely live long enough to be."""
    gc.freeze()
    gc.set_threshold(20_000)
