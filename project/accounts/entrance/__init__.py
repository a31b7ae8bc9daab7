"""How people come in without a password: by a link or a code, in the widget, or as visitors."""
