"""Accounts that a link, a code or single sign-on made get no password by themselves.

With one, somebody could keep signing in after the team's own site stopped vouching for them.
"""

from typing import Any

from allauth.account import forms

from project.accounts.models import User


class ResetPasswordForm(forms.ResetPasswordForm):
    def clean_email(self) -> Any:
        email = super().clean_email()
        # Not allauth's choice, which also goes by a list of addresses of its own.
        accounts = User.objects.at_address(email).filter(is_active=True)
        self.users = [user for user in accounts if user.may_have_password]
        return email
