from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _

from project.signals import erasing_person, sample_added, write_ended


class ApprovalsConfig(AppConfig):
    name = "approvals"
    verbose_name = _("Approvals")

    def ready(self) -> None:
        from approvals import erasure, sample
        from approvals.notifications import outbox

        erasing_person.connect(erasure.erase_person)
        sample_added.connect(sample.add)
        write_ended.connect(outbox.on_write_ended)
