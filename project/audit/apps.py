from django.apps import AppConfig
from django.db.models.signals import post_migrate
from django.utils.translation import gettext_lazy as _


class AuditConfig(AppConfig):
    name = "project.audit"
    verbose_name = _("Audit record")

    def ready(self) -> None:
        from project.audit import triggers

        post_migrate.connect(triggers.install, sender=self)
