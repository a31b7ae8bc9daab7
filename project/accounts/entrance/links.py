"""Signed links: the team's own site vouches for a customer with a short-lived JWT."""

from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, Literal

import jwt
from django.conf import settings
from django.core import exceptions
from django.core.validators import validate_email
from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, field_validator

from project.accounts.actors import acting
from project.accounts.customers import Customer, ensure_tenants, own_id
from project.accounts.entrance import admission
from project.accounts.models import Tenant, UsedLink, User
from project.audit.record import record
from project.core.errors import ConflictError, InvalidError
from project.core.text import sha256
from project.web.localisation import site_today

AUDIENCE = "sayso"
LONGEST_SECONDS = 600
# For clocks that disagree.
LEEWAY = timedelta(seconds=30)
PRINTABLE = r"^\P{Cc}*$"


class Claims(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True)

    sub: Annotated[str, AfterValidator(own_id)] = Field("", max_length=200, pattern=PRINTABLE)
    email: str = Field(max_length=254, pattern="^[ -~]*$")
    email_verified: Literal[True] = True
    name: str = Field("", max_length=200, pattern=PRINTABLE)
    jti: str = Field(min_length=1)
    iat: float
    exp: float

    @field_validator("email")
    @classmethod
    def _one_address(cls, email: str) -> str:
        try:
            validate_email(email)
        except exceptions.ValidationError:
            raise ValueError("Not an email address") from None
        return email.lower()


def read(token: str) -> Claims:
    """What a valid, unused token says. Changes nothing, so a link scanner may come this far."""
    try:
        payload = jwt.decode(
            token,
            settings.SAYSO_LINK_SECRET,
            algorithms=["HS256"],
            audience=AUDIENCE,
            leeway=LEEWAY,
            # `Claims` checks these, and takes a number too.
            options={"verify_sub": False, "verify_jti": False},
        )
        claims = _claims(payload)
    except jwt.ExpiredSignatureError:
        raise InvalidError(_("This link has expired.")) from None
    except jwt.InvalidTokenError:
        raise InvalidError(_("This link's signature, audience or time is not right.")) from None
    except ValidationError as error:
        claim = error.errors()[0]["loc"][0]
        message = _("This link's “%(claim)s” is missing or not valid.") % {"claim": claim}
        raise InvalidError(message) from None
    if not claims.exp - claims.iat <= LONGEST_SECONDS:
        raise InvalidError(_("A link may last for ten minutes at most."))
    if UsedLink.objects.filter(pk=sha256(claims.jti)).exists():
        raise _used()
    return claims


@transaction.atomic(durable=True)
def redeem(token: str) -> User:
    claims = read(token)
    UsedLink.objects.filter(expires_at__lt=timezone.now() - timedelta(days=1)).delete()
    expiry = {"expires_at": datetime.fromtimestamp(claims.exp, UTC)}
    if not UsedLink.objects.get_or_create(pk=sha256(claims.jti), defaults=expiry)[1]:
        raise _used()
    customer = Customer(claims.sub, claims.email, claims.name, as_of=site_today())
    # Not the doing of whoever was signed in at this browser.
    with acting(lambda: None):
        tenant = Tenant.objects.get(pk=ensure_tenants([customer], by_link=True)[customer.key])
    user = admission.admit(claims.email, tenant, name=claims.name)
    record("customer.admitted", actor=user, by="link", customer_id=claims.sub, email=claims.email)
    return user


def is_for(claims: Claims, user: User) -> bool:
    customer_id = user.tenant.external_id if user.tenant else None
    return (user.verified_email, customer_id) == (claims.email, claims.sub)


def names(token: str, user: User) -> bool:
    """Whom a token says that it is for, valid or not. This proves nothing."""
    try:
        return is_for(_claims(jwt.decode(token, options={"verify_signature": False})), user)
    except (jwt.InvalidTokenError, ValidationError):
        return False


def _claims(payload: dict[str, Any]) -> Claims:
    return Claims.model_validate({k: v for k, v in payload.items() if v is not None})


def _used() -> ConflictError:
    return ConflictError(_("This link has already been used."))
