"""The shape of SAYSO_OIDC_GROUPS. Settings import it, so it needs no Django."""

from typing import Annotated

from pydantic import BaseModel, Field


class Grant(BaseModel, extra="forbid"):
    """What the members of one of the provider's groups get."""

    roles: list[str] = []
    tenant: Annotated[str, Field(max_length=200)] = ""
    admin: bool = False
