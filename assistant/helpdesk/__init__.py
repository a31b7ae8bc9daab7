"""The built-in tools and their records. Nothing else imports this, so it can be switched off."""
