"""Reaching one of these gives a clear message, and loses nothing."""

from decimal import Decimal
from typing import Annotated

from pydantic import Field, PositiveInt

from project.core.environment import Seconds, setting

Money = Annotated[Decimal, Field(gt=0)]

SAYSO_MAX_STEPS: int = setting("SAYSO_MAX_STEPS", PositiveInt, 8)
SAYSO_MAX_CALLS_PER_STEP: int = setting("SAYSO_MAX_CALLS_PER_STEP", PositiveInt, 16)
SAYSO_TURN_SECONDS: float = setting("SAYSO_TURN_SECONDS", Seconds, 300)
SAYSO_TOOL_SECONDS: float = setting("SAYSO_TOOL_SECONDS", Seconds, 30)
SAYSO_MAX_MESSAGE_CHARACTERS: int = setting("SAYSO_MAX_MESSAGE_CHARACTERS", PositiveInt, 32_000)
SAYSO_MAX_ARGUMENT_BYTES: int = setting("SAYSO_MAX_ARGUMENT_BYTES", PositiveInt, 64 * 1024)
SAYSO_MAX_ARGUMENT_DEPTH: int = setting("SAYSO_MAX_ARGUMENT_DEPTH", PositiveInt, 20)
SAYSO_MAX_RESULT_BYTES: int = setting("SAYSO_MAX_RESULT_BYTES", PositiveInt, 32 * 1024)
# Room for the longest message or arguments, however a form or JSON escapes them.
SAYSO_MAX_BODY_BYTES = 16 * max(SAYSO_MAX_MESSAGE_CHARACTERS, SAYSO_MAX_ARGUMENT_BYTES, 2**16)
# Likewise for the most items with the longest names.
SAYSO_MAX_ORDER_BYTES = max(SAYSO_MAX_BODY_BYTES, 2 * 2**20)
DATA_UPLOAD_MAX_MEMORY_SIZE = SAYSO_MAX_ORDER_BYTES
SAYSO_MAX_UPLOAD_BYTES: int = setting("SAYSO_MAX_UPLOAD_BYTES", PositiveInt, 64 * 2**20)
SAYSO_MAX_SPEC_BYTES: int = setting("SAYSO_MAX_SPEC_BYTES", PositiveInt, 20 * 2**20)
SAYSO_MAX_ATTACHMENT_MB: int = setting("SAYSO_MAX_ATTACHMENT_MB", PositiveInt, 15)
SAYSO_MAX_ATTACHMENT_MEGAPIXELS: int = setting("SAYSO_MAX_ATTACHMENT_MEGAPIXELS", PositiveInt, 60)
SAYSO_MAX_ATTACHMENT_PAGES: int = setting("SAYSO_MAX_ATTACHMENT_PAGES", PositiveInt, 100)
SAYSO_MAX_ATTACHMENTS: int = setting("SAYSO_MAX_ATTACHMENTS", PositiveInt, 5)
SAYSO_USER_DAILY_UPLOAD_MB: int = setting("SAYSO_USER_DAILY_UPLOAD_MB", PositiveInt, 200)
SAYSO_MAX_SITEMAP_PAGES: int = setting("SAYSO_MAX_SITEMAP_PAGES", PositiveInt, 10_000)
SAYSO_MESSAGES_PER_MINUTE: int = setting("SAYSO_MESSAGES_PER_MINUTE", PositiveInt, 30)
SAYSO_MAX_OPEN_REQUESTS: int = setting("SAYSO_MAX_OPEN_REQUESTS", PositiveInt, 20)
SAYSO_USER_DAILY_USD: Decimal = setting("SAYSO_USER_DAILY_USD", Money, Decimal(5))
SAYSO_SITE_DAILY_USD: Decimal = setting("SAYSO_SITE_DAILY_USD", Money, Decimal(200))
SAYSO_USER_DAILY_TOKENS: int = setting("SAYSO_USER_DAILY_TOKENS", PositiveInt, 2_000_000)
SAYSO_SITE_DAILY_TOKENS: int = setting("SAYSO_SITE_DAILY_TOKENS", PositiveInt, 80_000_000)
SAYSO_VISITOR_BUDGET_SHARE: Decimal = setting(
    "SAYSO_VISITOR_BUDGET_SHARE", Annotated[Decimal, Field(gt=0, le=1)], Decimal("0.2")
)
SAYSO_REQUEST_SECONDS: float = setting("SAYSO_REQUEST_SECONDS", Seconds, 7 * 24 * 3600)
SAYSO_REMINDER_SECONDS: float = setting("SAYSO_REMINDER_SECONDS", Seconds, 24 * 3600)

# The page that reviews a tool server posts seven fields for each of up to 1,000 tools.
DATA_UPLOAD_MAX_NUMBER_FIELDS = 8000
