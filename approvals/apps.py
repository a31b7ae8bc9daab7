from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _

from project.signals import erasing_person, sample_added


class ApprovalsConfig(AppConfig):
    name = "approvals"
    verbose_name = _("Approvals")

    def ready(self) -> None:
        from approvals import erasure, sample
        from approvals.requests import recounts  # noqa: F401 (connects its signals)

        erasing_person.connect(erasure.erase_person)
        sample_added.connect(sample.add)
