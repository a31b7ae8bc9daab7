from django.apps import AppConfig
from django.db.models.signals import post_migrate
from django.utils.translation import gettext_lazy as _


class AccountsConfig(AppConfig):
    name = "project.accounts"
    verbose_name = _("People")

    def ready(self) -> None:
        from project.accounts import events, roles  # noqa: F401 (events connects its signals)

        post_migrate.connect(roles.create_groups, sender=self)
