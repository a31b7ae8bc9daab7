from project.accounts.models.entrance import SignInCode, UsedLink
from project.accounts.models.invitations import Invitation
from project.accounts.models.tenants import Tenant, tenant_saved
from project.accounts.models.tokens import ApiToken, Scope
from project.accounts.models.users import (
    HAS_POWER,
    WATCHED,
    User,
    UserManager,
    WayIn,
    supervisor_groups,
    supervisors,
    users_updated,
)

__all__ = [
    "HAS_POWER",
    "WATCHED",
    "ApiToken",
    "Invitation",
    "Scope",
    "SignInCode",
    "Tenant",
    "UsedLink",
    "User",
    "UserManager",
    "WayIn",
    "supervisor_groups",
    "supervisors",
    "tenant_saved",
    "users_updated",
]
