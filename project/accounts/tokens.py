import secrets

from django.db import transaction

from project.accounts.events import acting
from project.accounts.models import ApiToken, User
from project.text import sha256


@transaction.atomic
def create_token(user: User, *, actor: User | None) -> str:
    secret = f"sayso_{secrets.token_urlsafe(32)}"
    # 256 random bits cannot be guessed, so a fast hash is enough.
    with acting(lambda: actor):
        ApiToken.objects.create(user=user, hash=sha256(secret), prefix=secret[:10])
    return secret


def user_for_token(secret: str) -> User | None:
    return User.objects.filter(is_active=True, tokens__hash=sha256(secret)).first()
