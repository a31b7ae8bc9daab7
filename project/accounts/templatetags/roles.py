from django import template

from project.accounts import roles

register = template.Library()
register.filter("group_title", roles.title)
