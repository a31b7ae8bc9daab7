import datetime

import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("approvals", "0005_outbox"),
        ("auth", "0012_alter_user_first_name_max_length"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField(
            model_name="approvalrequest",
            name="background",
            field=models.JSONField(default=dict),
        ),
        migrations.AddField(
            model_name="approvalrequest",
            name="confirmed_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="approvalrequest",
            name="confirmed_digest",
            field=models.CharField(blank=True, max_length=64),
        ),
        migrations.AddField(
            model_name="approvalrequest",
            name="may_be_a_repeat",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="requirement",
            name="lenient_rule",
            field=models.CharField(blank=True, max_length=120),
        ),
        migrations.AddField(
            model_name="approvalrequest",
            name="denied_by_rule",
            field=models.CharField(blank=True, max_length=120),
        ),
        migrations.AddField(
            model_name="approvalrequest",
            name="edit_needs_another",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="approvalrequest",
            name="extension",
            field=models.DurationField(default=datetime.timedelta),
        ),
        migrations.AddField(
            model_name="approvalrequest",
            name="facts_read_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="approvalrequest",
            name="last_editor",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="approvalrequest",
            name="problem",
            field=models.TextField(blank=True),
        ),
        migrations.AddField(
            model_name="approvalrequest",
            name="requester_rule",
            field=models.CharField(blank=True, max_length=120),
        ),
        migrations.AddField(
            model_name="revision",
            name="origins",
            field=models.JSONField(null=True),
        ),
        migrations.AddField(
            model_name="rule",
            name="edit_needs_another",
            field=models.BooleanField(
                default=False, verbose_name="someone else must approve an edit"
            ),
        ),
        migrations.AlterField(
            model_name="revision",
            name="cause",
            field=models.CharField(
                choices=[
                    ("proposed", "Proposed by the assistant"),
                    ("edited", "Edited by a reviewer"),
                    ("changed", "The facts or the tool changed"),
                    ("unfit", "Returned, since it could not run as it stood"),
                    ("late", "An earlier request like this one was done after all"),
                ],
                max_length=10,
            ),
        ),
        migrations.AlterField(
            model_name="rule",
            name="daily_cap",
            field=models.PositiveIntegerField(default=5, verbose_name="daily cap"),
        ),
        migrations.AlterField(
            model_name="rule",
            name="outcome",
            field=models.CharField(
                choices=[
                    ("approvals", "Ask people"),
                    ("deny", "Deny"),
                    ("automatic", "Approve automatically"),
                    ("requester", "Ask the requester"),
                ],
                default="approvals",
                max_length=10,
                verbose_name="outcome",
            ),
        ),
        migrations.AddConstraint(
            model_name="rule",
            constraint=models.CheckConstraint(
                condition=models.Q(("outcome", "requester"), ("tool", ""), _negated=True),
                name="requester_rule_names_a_tool",
                violation_error_message="A rule that asks the requester must name a tool.",
            ),
        ),
    ]
