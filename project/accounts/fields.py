"""Choosing groups and permissions, by names in the reader's language."""

from django import forms
from django.contrib.auth.models import Group, Permission
from django.utils.text import capfirst
from django.utils.translation import gettext_lazy as _

from project.accounts import roles

# Permissions are stored with English names.
VERBS = {"add": _("add"), "change": _("change"), "delete": _("delete"), "view": _("view")}
OUR_PERMISSIONS = {
    "supervise": _("Can approve and reject requests"),
    "audit": _("Can read every conversation, call and event"),
    "import_records": _("Can import records into the help desk"),
}


class GroupField(forms.ModelChoiceField[Group]):
    def label_from_instance(self, obj: Group) -> str:
        return roles.title(obj)


class GroupsField(forms.ModelMultipleChoiceField[Group], GroupField):
    widget = forms.CheckboxSelectMultiple


class PermissionsField(forms.ModelMultipleChoiceField[Permission]):
    def label_from_instance(self, obj: Permission) -> str:
        if obj.codename in OUR_PERMISSIONS:
            return str(OUR_PERMISSIONS[obj.codename])
        verb = VERBS.get(obj.codename.partition("_")[0], obj.name)
        return f"{capfirst(obj.content_type.app_labeled_name)} | {verb}"
