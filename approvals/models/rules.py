from django.conf import settings
from django.contrib.auth.models import Group
from django.core.validators import MinValueValidator, RegexValidator
from django.db import models
from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from project.core.money import site_currency


class Rule(models.Model):
    """What a write needs before it runs. See docs/rules.md for how rules combine."""

    class Outcome(models.TextChoices):
        APPROVALS = "approvals", _("Ask people")
        DENY = "deny", _("Deny")
        AUTOMATIC = "automatic", _("Approve automatically")
        REQUESTER = "requester", _("Ask the requester")

    name = models.CharField(_("name"), max_length=120, unique=True)
    is_active = models.BooleanField(_("active"), default=True)

    tool = models.CharField(_("tool"), max_length=64, blank=True)
    requester_group = models.ForeignKey(
        Group,
        verbose_name=_("requester's group"),
        on_delete=models.PROTECT,
        null=True,
        blank=True,
        related_name="+",
    )
    currency = models.CharField(
        _("currency"),
        max_length=3,
        default=site_currency,
        validators=[RegexValidator("^[A-Z]{3}$", _("Give a code of three capitals, such as EUR."))],
    )

    outcome = models.CharField(
        _("outcome"), max_length=10, choices=Outcome, default=Outcome.APPROVALS
    )
    quorum = models.PositiveSmallIntegerField(
        _("approvals needed"), default=1, validators=[MinValueValidator(1)]
    )
    approver_group = models.ForeignKey(
        Group,
        verbose_name=_("from the group"),
        on_delete=models.PROTECT,
        null=True,
        blank=True,
        related_name="+",
    )
    needs_fresh_sign_in = models.BooleanField(_("approvers must sign in afresh"), default=False)
    edit_needs_another = models.BooleanField(_("someone else must approve an edit"), default=False)
    daily_cap = models.PositiveIntegerField(_("daily cap"), default=5)

    remind_after = models.DurationField(_("remind after"), null=True, blank=True)
    escalate_after = models.DurationField(_("escalate after"), null=True, blank=True)
    escalation_group = models.ForeignKey(
        Group,
        verbose_name=_("escalate to"),
        on_delete=models.PROTECT,
        null=True,
        blank=True,
        related_name="+",
    )
    expire_after = models.DurationField(_("expire after"), null=True, blank=True)

    last_editor = models.ForeignKey(
        settings.AUTH_USER_MODEL,
        verbose_name=_("last editor"),
        on_delete=models.SET_NULL,
        null=True,
        editable=False,
        related_name="+",
    )

    class Meta:
        verbose_name = _("rule")
        verbose_name_plural = _("rules")
        ordering = ["name"]
        constraints = [
            models.CheckConstraint(condition=Q(quorum__gte=1), name="rule_needs_someone"),
            models.CheckConstraint(
                condition=~Q(outcome="automatic", tool=""),
                name="automatic_rule_names_a_tool",
                violation_error_message=_("A rule that approves automatically must name a tool."),
            ),
            models.CheckConstraint(
                condition=~Q(outcome="requester", tool=""),
                name="requester_rule_names_a_tool",
                violation_error_message=_("A rule that asks the requester must name a tool."),
            ),
        ]

    def __str__(self) -> str:
        return self.name


class Condition(models.Model):
    class Operator(models.TextChoices):
        EQUALS = "equals", _("is")
        NOT_EQUALS = "not_equals", _("is not")
        ABOVE = "above", _("is above")
        AT_LEAST = "at_least", _("is at least")
        BELOW = "below", _("is below")
        AT_MOST = "at_most", _("is at most")
        ONE_OF = "one_of", _("is one of")
        NONE_OF = "none_of", _("is none of")
        DOMAIN_IN = "domain_in", _("is an address at one of the domains")
        DOMAIN_NOT_IN = "domain_not_in", _("is an address outside the domains")
        CONTAINS = "contains", _("contains")
        NOT_CONTAINS = "not_contains", _("does not contain")
        WITHIN_DAYS = "within_days", _("is within the last … days")
        OLDER_THAN_DAYS = "older_than_days", _("is more than … days ago")
        BEFORE = "before", _("is before")
        AFTER = "after", _("is after")

    rule = models.ForeignKey(Rule, on_delete=models.CASCADE, related_name="conditions")
    # "arguments.NAME" or "facts.NAME", or a path from there: see `approvals.rules.paths`.
    field = models.CharField(_("field"), max_length=200)
    operator = models.CharField(_("test"), max_length=20, choices=Operator)
    # Several values are separated by commas.
    value = models.CharField(_("value"), max_length=2000)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"{self.field} {self.get_operator_display()} {self.value}"
