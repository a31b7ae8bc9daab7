"""Signing the audit record, and how long its details are kept."""

from typing import Annotated

from pydantic import Field

from project.core.environment import list_setting, refuse, setting, url_setting
from project.settings.mail import SAYSO_SENDS_MAIL

SAYSO_AUDIT_KEY: str = setting("SAYSO_AUDIT_KEY", Annotated[str, Field(min_length=32)], "")
SAYSO_AUDIT_OLD_KEYS = list_setting(
    "SAYSO_AUDIT_OLD_KEYS", Annotated[str, Field(pattern=r"^([0-9a-f]{64}[ ,]*)+$")]
)
SAYSO_CHECKPOINT_EMAIL: str = setting(
    "SAYSO_CHECKPOINT_EMAIL", Annotated[str, Field(pattern=r"^[^\s@]+@[^\s@]+$")], ""
)
if SAYSO_CHECKPOINT_EMAIL and not SAYSO_SENDS_MAIL:
    refuse("SAYSO_CHECKPOINT_EMAIL", "Set EMAIL_URL as well, or nothing can be sent.")
SAYSO_CHECKPOINT_WEBHOOK: str | None = url_setting("SAYSO_CHECKPOINT_WEBHOOK", ["https", "http"])
SAYSO_RETENTION_DAYS: int | None = setting(
    "SAYSO_RETENTION_DAYS", Annotated[int, Field(gt=0, le=36_500)], None
)
