"""How customers sign in without a password: by a signed link, or by an emailed code."""
