from django.conf import settings
from django.db import models
from django.db.models import Q


class Spend(models.Model):
    """What one person's model requests cost on one day, or what a running one may cost."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, on_delete=models.CASCADE)
    day = models.DateField(db_index=True)
    usd = models.DecimalField(max_digits=14, decimal_places=8, default=0)
    # Only those of models whose price is not known.
    tokens = models.PositiveBigIntegerField(default=0)
    # Set on a running request's own row. If its worker dies the row stays, and counts in full.
    held_until = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["user", "day"], condition=Q(held_until=None), name="one_spend_a_day"
            )
        ]

    def __str__(self) -> str:
        return f"{self.usd} USD on {self.day}"
