from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _

from project.signals import sample_added


class HelpdeskConfig(AppConfig):
    name = "assistant.helpdesk"
    verbose_name = _("Help desk")

    def ready(self) -> None:
        from assistant.helpdesk import sample

        sample_added.connect(sample.add)
