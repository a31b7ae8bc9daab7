from django.contrib import admin

from assistant.assistants.admin import AssistantAdmin
from assistant.models import Assistant

admin.site.register(Assistant, AssistantAdmin)
