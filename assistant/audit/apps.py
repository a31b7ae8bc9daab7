from django.apps import AppConfig
from django.db.models.signals import post_migrate
from django.utils.translation import gettext_lazy as _


class AuditConfig(AppConfig):
    name = "assistant.audit"
    verbose_name = _("Audit record")

    def ready(self) -> None:
        from assistant.audit import triggers

        post_migrate.connect(triggers.install, sender=self)
