from typing import Any

from django.db import migrations
from django.db.models import OuterRef, Subquery


def follow_tickets(apps: Any, schema_editor: Any) -> None:
    conversations = apps.get_model("assistant", "Conversation").objects
    handovers = apps.get_model("helpdesk", "Ticket").objects.filter(is_handover=True)
    closed = handovers.filter(status="closed")
    conversations.filter(tickets__in=handovers.exclude(status="closed")).update(is_handed_over=True)
    closed_at = closed.filter(conversation=OuterRef("pk")).values("status_since")
    conversations.filter(tickets__in=closed).update(handover_ended_at=Subquery(closed_at))


class Migration(migrations.Migration):
    dependencies = [("assistant", "0002_late_results"), ("helpdesk", "0001_initial")]

    operations = [migrations.RunPython(follow_tickets, migrations.RunPython.noop)]
