from typing import Any

from django import template

from project.operations.checklist import checks
from project.operations.checklist.views import is_admin

register = template.Library()


@register.inclusion_tag("project/operations/checklist.html", takes_context=True)
def setup_checklist(context: template.Context) -> dict[str, Any]:
    """For admins, until every check passes."""
    request = context["request"]
    found = checks.checklist() if is_admin(request.user) else []
    return {
        "checks": found,
        "left": sum(bool(check.problem) for check in found),
        "in_admin": request.resolver_match.app_name == "admin",
    }
