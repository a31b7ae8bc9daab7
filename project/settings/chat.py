"""The models and the tools."""

from pathlib import Path
from typing import Annotated

from django.utils.translation import gettext_lazy as _
from django_stubs_ext import StrOrPromise
from pydantic import Field, Json, PositiveInt

from project.core.environment import Seconds, list_setting, setting
from project.settings.helpdesk import parts_setting, stripe_key_setting
from project.settings.prices import ModelName, Prices
from project.settings.site import SAYSO_DEMO

DEMO_MODEL = "local:HuggingFaceTB/SmolLM2-1.7B-Instruct"
SAYSO_MODEL: str = setting("SAYSO_MODEL", str, DEMO_MODEL if SAYSO_DEMO else "")
SAYSO_FALLBACK_MODEL: str = setting("SAYSO_FALLBACK_MODEL", str, "")
SAYSO_ASSISTANT_MODELS = list_setting("SAYSO_ASSISTANT_MODELS")
SAYSO_PRICES: dict[str, Prices] = setting("SAYSO_PRICES", Json[dict[ModelName, Prices]], {})
SAYSO_TOOL_CHOICE: str = setting("SAYSO_TOOL_CHOICE", str, "auto")
SAYSO_PARALLEL_CALLS: bool = setting("SAYSO_PARALLEL_CALLS", bool, True)

SAYSO_HELPDESK = parts_setting("SAYSO_HELPDESK")
SAYSO_STRIPE_KEY = stripe_key_setting("SAYSO_STRIPE_KEY")
# Only tests change it.
STRIPE_API_URL = "https://api.stripe.com"
SAYSO_SEARCH_MODEL: str = setting("SAYSO_SEARCH_MODEL", str, "")
SAYSO_TOOLS = list_setting("SAYSO_TOOLS")
SAYSO_MAX_LOADED_TOOLS: int = setting("SAYSO_MAX_LOADED_TOOLS", PositiveInt, 30)
SAYSO_CORE_TOOLS = list_setting("SAYSO_CORE_TOOLS")
SAYSO_MCP_CONFIG: Path | None = setting("SAYSO_MCP_CONFIG", Path, None)
SAYSO_MCP_REFRESH_SECONDS: float = setting("SAYSO_MCP_REFRESH_SECONDS", Seconds, 300)
SAYSO_OPENAPI_CONFIG: Path | None = setting("SAYSO_OPENAPI_CONFIG", Path, None)
SAYSO_TOOL_SOURCES = ["assistant.tools.modules.Modules"]
if SAYSO_MCP_CONFIG:
    SAYSO_TOOL_SOURCES.append("assistant.mcp.source.Servers")
if SAYSO_OPENAPI_CONFIG:
    SAYSO_TOOL_SOURCES.append("assistant.openapi.source.Apis")
SAYSO_CURRENCY: str = setting("SAYSO_CURRENCY", Annotated[str, Field(pattern="^[A-Z]{3}$")], "USD")

# The assistant's one way to reach approvals. Without a gate, no write runs.
SAYSO_GATE = "approvals.gate.ApprovalGate"

if SAYSO_HELPDESK:
    SAYSO_TOOLS.insert(0, "assistant.helpdesk.tools")

# Prompts that an empty chat suggests. One that names a tool is for those who get that tool.
SAYSO_STARTERS: list[StrOrPromise | tuple[StrOrPromise, str]]
if "orders" in SAYSO_HELPDESK:
    SAYSO_STARTERS = [
        (_("Where is my order ORD-1042?"), "get_order_status")
        if SAYSO_DEMO
        else (_("How long does shipping take?"), "search_knowledge_base"),
        (_("Show my recent orders"), "list_recent_orders"),
        (_("What is your return policy?"), "search_knowledge_base"),
        (_("Open a ticket: my lamp arrived broken"), "create_ticket")
        if SAYSO_DEMO
        else (_("I need a refund"), "issue_refund"),
    ]
else:
    SAYSO_STARTERS = [
        (_("How do I reset my password?"), "search_knowledge_base"),
        (_("I want to report a problem"), "create_ticket"),
    ]
