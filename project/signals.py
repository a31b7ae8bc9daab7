from django.dispatch import Signal

# Sent once, by `demo`, with `users`: the sample accounts by username.
sample_added = Signal()

# Sent with `call` and `actor`, inside the transaction that ends a write or settles it.
write_ended = Signal()
