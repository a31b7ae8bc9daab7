import re
from html import unescape

from django.contrib.auth.models import Group
from django.urls import reverse
from django.utils.html import strip_tags

from project.audit.models import Event


def url(name, request=None):
    return reverse(f"approvals:{name}", args=[request.pk] if request else [])


def text(response):
    """What a person reads on the page."""
    spaced = re.sub(r"<(dd|p)\b", r" \g<0>", response.text)
    return " ".join(unescape(strip_tags(spaced)).split())


def listed(response):
    return re.findall(r'data-id="([^"]+)"', response.text)


def ids(*requests):
    return [str(request.pk) for request in requests]


def post_decision(client, request, decision="approve", query="", **fields):
    data = {"decision": decision, "digest": request.current.digest, **fields}
    return client.post(url("decide", request) + query, data, follow=True)


def state_of(request):
    return type(request).objects.get(pk=request.pk).state


def actors(kind):
    return list(Event.objects.filter(kind=kind).order_by("pk").values_list("actor_id", flat=True))


def group_of(name, *members):
    group = Group.objects.create(name=name)
    group.user_set.add(*members)
    return group
