from django.contrib import admin

from approvals.admin.requests import RequestAdmin
from approvals.admin.rules import RuleAdmin
from approvals.models import ApprovalRequest, Rule

admin.site.register(ApprovalRequest, RequestAdmin)
admin.site.register(Rule, RuleAdmin)
