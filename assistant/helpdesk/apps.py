from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _

from project.signals import erasing_old, erasing_person, restored, sample_added


class HelpdeskConfig(AppConfig):
    name = "assistant.helpdesk"
    verbose_name = _("Help desk")

    def ready(self) -> None:
        from assistant.helpdesk import erasure, sample
        from assistant.helpdesk.paying import restoring

        erasing_old.connect(erasure.erase_old)
        erasing_person.connect(erasure.erase_person)
        restored.connect(restoring.after_restore)
        sample_added.connect(sample.add)
