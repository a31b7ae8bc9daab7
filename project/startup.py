"""What must be true before Sayso takes its first message."""

import gc

from django.conf import settings
from django.db import connection
from django.template import TemplateDoesNotExist
from django.template.loader import get_template

from assistant import language_models
from assistant.providers.base import ProviderSetupError
from assistant.tools import registry
from assistant.tools.mcp import config as mcp
from project.accounts import encryption
from project.environment import refuse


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
    check_tools()
    check_database()


def check_database() -> None:
    try:
        # Not from the pool, which would keep trying for half a minute.
        connection.Database.connect(**connection.get_connection_params()).close()  # type: ignore[attr-defined]
    except connection.Database.Error as error:  # type: ignore[attr-defined]
        refuse("DATABASE_URL", str(error).splitlines()[0])


def check_tools() -> None:
    try:
        tools = registry.module_tools()
    except (ImportError, registry.RegistryError) as error:
        refuse("SAYSO_TOOLS", f"{error}.")
    for name in filter(None, (tool.template for tool in tools.values())):
        try:
            get_template(name)
        except TemplateDoesNotExist:
            refuse("SAYSO_TEMPLATES", f"Name the folder that holds the template {name}.")
    try:
        mcp.servers()
    except mcp.ConfigError as error:
        refuse("SAYSO_MCP_CONFIG", f"{error}.")
    if settings.SAYSO_TOOL_CHOICE not in ["auto", "none", "required", *tools]:
        refuse("SAYSO_TOOL_CHOICE", "Give auto, none, required or the name of a tool.")
    # MCP tools come and go, so their names cannot be checked here.
    if not settings.SAYSO_TOOL_SOURCE and (unknown := set(settings.SAYSO_CORE_TOOLS) - set(tools)):
        refuse("SAYSO_CORE_TOOLS", f"No tool is named {min(unknown)}.")


def check_secret_key() -> None:
    """Better found now than by someone who is signing in."""
    if any(encryption.unreadable()):
        refuse(
            "SAYSO_SECRET_KEY",
            "Second factors were stored under another key. Put it back, or run `rekey`.",
        )


def calm_the_collector() -> None:
    """The SDKs' modules are never garbage, and the ORM's objects rarely live long enough to be."""
    gc.freeze()
    gc.set_threshold(20_000)
