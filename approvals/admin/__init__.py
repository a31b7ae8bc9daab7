from django.contrib import admin

from approvals.admin.notifications import NotificationAdmin
from approvals.admin.requests import RequestAdmin
from approvals.admin.rules import RuleAdmin
from approvals.models import ApprovalRequest, Notification, Rule

admin.site.register(ApprovalRequest, RequestAdmin)
admin.site.register(Notification, NotificationAdmin)
admin.site.register(Rule, RuleAdmin)
