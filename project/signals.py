from django.dispatch import Signal

# Sent once, by `demo`, with `users`: the sample accounts by username.
sample_added = Signal()
