from django.apps import AppConfig
from django.db.models.signals import post_migrate
from django.utils.translation import gettext_lazy as _


class AccountsConfig(AppConfig):
    name = "project.accounts"
    verbose_name = _("People")

    def ready(self) -> None:
        # Importing these connects their signals.
        from project.accounts import (  # noqa: F401
            addresses,
            authenticators,
            events,
            invitations,
            roles,
            second_factor,
            sessions,
        )
        from project.accounts.sso import adapter  # noqa: F401

        post_migrate.connect(roles.create_groups, sender=self)
