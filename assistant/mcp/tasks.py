from django.conf import settings

from assistant.mcp import listing
from project.runtime import periodic

if settings.SAYSO_MCP_CONFIG:
    periodic.every(2, listing.refresh_due)
