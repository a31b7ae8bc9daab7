import uuid

import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("helpdesk", "0011_paid_cards"),
    ]

    operations = [
        migrations.AddField(
            model_name="order",
            name="stripe_reading",
            field=models.JSONField(editable=False, null=True),
        ),
        migrations.AddField(
            model_name="refund",
            name="failed_at",
            field=models.DateTimeField(null=True, verbose_name="failed"),
        ),
        migrations.AddField(
            model_name="refund",
            name="payer",
            field=models.CharField(
                blank=True, choices=[("stripe", "Stripe"), ("staff", "Staff")], max_length=10
            ),
        ),
        migrations.CreateModel(
            name="Transfer",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=uuid.uuid4, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("due_at", models.DateTimeField(editable=False, null=True)),
                ("lease", models.UUIDField(editable=False, null=True)),
                ("attempts", models.PositiveSmallIntegerField(default=0, editable=False)),
                ("payment_id", models.CharField(db_index=True, max_length=100)),
                ("refunded_elsewhere", models.DecimalField(decimal_places=3, max_digits=13)),
                ("sends", models.PositiveIntegerField(default=0)),
                ("began_at", models.DateTimeField(null=True)),
                ("is_restored", models.BooleanField(default=False)),
                ("stripe_id", models.CharField(blank=True, max_length=255)),
                (
                    "problem",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("no_key", "No Stripe key is set."),
                            ("key_refused", "Stripe refuses the key."),
                            (
                                "not_found",
                                "Stripe does not know this payment under the present key.",
                            ),
                            ("busy", "Stripe is busy."),
                            ("no_answer", "Stripe has given no clear answer."),
                            ("refused", "Stripe refused it."),
                            ("failed", "Stripe could not deliver it."),
                            (
                                "overtaken",
                                "Another refund was made in Stripe after this one was approved.",
                            ),
                            (
                                "restored",
                                "A backup was restored. Check whether it was paid another way.",
                            ),
                        ],
                        max_length=20,
                    ),
                ),
                ("code", models.CharField(blank=True, max_length=100)),
                ("is_reported", models.BooleanField(default=False)),
                (
                    "refund",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, to="helpdesk.refund"
                    ),
                ),
            ],
            options={
                "default_permissions": (),
                "indexes": [models.Index(fields=["due_at"], name="transfers_due")],
            },
        ),
    ]
