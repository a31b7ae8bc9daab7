"""The Ed25519 key that signs checkpoints and erasures. It never enters the database."""

import hashlib
from collections.abc import Iterable
from contextlib import suppress

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from django.conf import settings

from project.core.environment import stored_secret


def public_key() -> str:
    return _private_key().public_key().public_bytes_raw().hex()


def trusted() -> list[str]:
    return [public_key(), *settings.SAYSO_AUDIT_OLD_KEYS]


def sign(message: str) -> str:
    return _private_key().sign(message.encode()).hex()


def is_signed(message: str, signature: str, public_keys: Iterable[str]) -> bool:
    for key in public_keys:
        with suppress(InvalidSignature, ValueError):
            verifier = Ed25519PublicKey.from_public_bytes(bytes.fromhex(key))
            verifier.verify(bytes.fromhex(signature), message.encode())
            return True
    return False


def _private_key() -> Ed25519PrivateKey:
    secret = settings.SAYSO_AUDIT_KEY or stored_secret(settings.SAYSO_DATA_DIR / "audit-key")
    return Ed25519PrivateKey.from_private_bytes(hashlib.sha256(secret.encode()).digest())
