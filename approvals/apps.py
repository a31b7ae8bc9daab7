from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _

from project.signals import sample_added


class ApprovalsConfig(AppConfig):
    name = "approvals"
    verbose_name = _("Approvals")

    def ready(self) -> None:
        from approvals import sample

        sample_added.connect(sample.add)
