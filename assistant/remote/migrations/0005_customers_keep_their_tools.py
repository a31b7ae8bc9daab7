from typing import Any

from django.db import migrations
from django.db.models import Q


def keep(apps: Any, schema_editor: Any) -> None:
    """Admitting customers to a server used to be the admin's word for each of its tools."""
    servers = apps.get_model("mcp", "Server").objects
    has_customers = Q(is_for_everyone=True) | Q(groups__isnull=False, groups__permissions=None)
    apps.get_model("mcp", "ServerTool").objects.filter(
        server__in=servers.filter(has_customers), use__in=["read", "write"]
    ).update(is_for_customers=True)


class Migration(migrations.Migration):
    dependencies = [("mcp", "0004_customers_and_apis")]

    operations = [migrations.RunPython(keep, migrations.RunPython.noop)]
