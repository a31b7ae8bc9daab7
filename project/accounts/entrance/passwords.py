"""Accounts that a link, a code or single sign-on made get no password by themselves.

With one, somebody could keep signing in after the team's own site stopped vouching for them.
"""

from typing import Any

from allauth.account import forms


class ResetPasswordForm(forms.ResetPasswordForm):
    def clean_email(self) -> Any:
        email = super().clean_email()
        self.users = [u for u in self.users if u.may_have_password]
        return email
