from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _

from project.signals import sample_added, write_ended


class ApprovalsConfig(AppConfig):
    name = "approvals"
    verbose_name = _("Approvals")

    def ready(self) -> None:
        from approvals import sample
        from approvals.notifications import outbox

        sample_added.connect(sample.add)
        write_ended.connect(outbox.on_write_ended)
