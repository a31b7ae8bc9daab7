from django.conf import settings
from django.db import models


class Spend(models.Model):
    """What one person's model requests cost on one day."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, on_delete=models.CASCADE, db_index=False)
    day = models.DateField()
    usd = models.DecimalField(max_digits=14, decimal_places=8, default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["user", "day"], name="one_spend_a_day")]

    def __str__(self) -> str:
        return f"{self.usd} USD on {self.day}"
