"""Logs go to standard error. `project.core.logs` keeps people's data out of them."""

from typing import Literal

from project.core.environment import setting
from project.settings.workers import REDIS_URL

_format = setting("SAYSO_LOG_FORMAT", Literal["json", "plain"], "json" if REDIS_URL else "plain")
_level = setting("SAYSO_LOG_LEVEL", Literal["info", "warning"], "info" if REDIS_URL else "warning")
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "json": {"()": "project.core.logs.JsonFormatter"},
        "plain": {"()": "project.core.logs.PlainFormatter"},
    },
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": _format}},
    # Libraries never go below warnings: their chatter holds addresses and bodies.
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {
        "django": {"handlers": [], "level": "ERROR"},
        "celery.app.trace": {"level": "CRITICAL"},
        **{name: {"level": _level.upper()} for name in ["project", "assistant", "approvals"]},
    },
}
