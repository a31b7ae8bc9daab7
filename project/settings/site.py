"""Where the site lives, and how it looks and speaks."""

from pathlib import Path
from typing import Annotated
from zoneinfo import ZoneInfo

from django.utils.translation import gettext_lazy as _
from platformdirs import user_data_path
from pydantic import Field

from project.core.environment import (
    colour_setting,
    image_setting,
    private_folder,
    setting,
    stored_secret,
    url_setting,
)

PROJECT_DIR = Path(__file__).resolve().parent.parent
IN_CHECKOUT = (PROJECT_DIR.parent / "manage.py").exists()

SAYSO_DEMO: bool = setting("SAYSO_DEMO", bool, False)
SAYSO_DEMO_PASSWORD: str = setting("SAYSO_DEMO_PASSWORD", str, "")
SAYSO_DATA_DIR = private_folder(
    "SAYSO_DATA_DIR", PROJECT_DIR.parent / "data" if IN_CHECKOUT else user_data_path("sayso")
)
SAYSO_PUBLIC_URL: str = (url_setting("SAYSO_PUBLIC_URL", ["https", "http"]) or "").rstrip("/")

DEBUG: bool = setting("SAYSO_DEBUG", bool, False)
SECRET_KEY = setting("SAYSO_SECRET_KEY", str, "") or stored_secret(SAYSO_DATA_DIR / "secret-key")

SAYSO_NAME: str = setting("SAYSO_NAME", Annotated[str, Field(pattern=r"^.{1,60}$")], "Sayso")
SAYSO_LOGO = image_setting("SAYSO_LOGO")
SAYSO_COLOUR = colour_setting("SAYSO_COLOUR")
SAYSO_AI_NOTICE = setting(
    "SAYSO_AI_NOTICE", str, _("You are chatting with an AI. It can make mistakes.")
)
SAYSO_PRIVACY_URL: str = url_setting("SAYSO_PRIVACY_URL", ["https", "http"]) or ""

LANGUAGE_CODE = "en"
LANGUAGES = [("en", _("English")), ("es", _("Spanish"))]
FORMAT_MODULE_PATH = "project.web.formats"
LANGUAGE_COOKIE_AGE = 365 * 24 * 3600
LANGUAGE_COOKIE_SAMESITE = "Lax"
LOCALE_PATHS = [PROJECT_DIR / "locale"]
TIME_ZONE = str(setting("SAYSO_TIME_ZONE", ZoneInfo, "UTC"))
