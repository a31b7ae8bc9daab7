"""Authenticator apps' secrets and recovery codes' seeds, encrypted under the secret key.

A copy of the database then makes nobody's codes. A passkey's row holds only a public key.
"""

import base64
from collections.abc import Iterator

from allauth.mfa.adapter import DefaultMFAAdapter
from allauth.mfa.models import Authenticator
from cryptography.fernet import Fernet, InvalidToken
from django.conf import settings
from django.db import transaction
from django.utils.crypto import salted_hmac

from project.accounts import authenticators

# Where allauth keeps each type's secret.
FIELDS: dict[str, str] = {
    Authenticator.Type.TOTP: "secret",
    Authenticator.Type.RECOVERY_CODES: "seed",
}


class MfaAdapter(DefaultMFAAdapter):
    def encrypt(self, text: str) -> str:
        return _cipher(settings.SECRET_KEY).encrypt(text.encode()).decode()

    def decrypt(self, encrypted_text: str) -> str:
        return _cipher(settings.SECRET_KEY).decrypt(encrypted_text).decode()


def unreadable() -> Iterator[Authenticator]:
    """Those that were stored under another key."""
    factors = Authenticator.objects.filter(type__in=FIELDS).order_by("pk")
    return (factor for factor in factors if _read(factor, settings.SECRET_KEY) is None)


@transaction.atomic
def take_over(old_key: str) -> int:
    """Store under today's key whatever `old_key` opens. Says how many that was."""
    count = 0
    for factor in unreadable():
        if secret := _read(factor, old_key):
            factor.data[FIELDS[factor.type]] = MfaAdapter().encrypt(secret)
            factor.save(update_fields=["data"])
            count += 1
    return count


@transaction.atomic
def remove_unreadable() -> int:
    lost = list(unreadable())
    for factor in lost:
        authenticators.remove(factor, actor=None)
    return len(lost)


def _read(factor: Authenticator, key: str) -> str | None:
    try:
        return _cipher(key).decrypt(factor.data[FIELDS[factor.type]]).decode()
    except InvalidToken:
        return None


def _cipher(key: str) -> Fernet:
    derived = salted_hmac("second factors", "", secret=key, algorithm="sha256").digest()
    return Fernet(base64.urlsafe_b64encode(derived))
