"""Who may read the record: auditors and superusers, all of it; everyone else, none."""

from django.contrib.auth import get_user_model


def may_read(user: object) -> bool:
    return isinstance(user, get_user_model()) and user.reads_everything
