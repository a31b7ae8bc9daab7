from django.dispatch import Signal

# Sent once, by `demo`, with `users`: the sample accounts by username.
sample_added = Signal()

# Sent with `person`, in the transaction that then deletes their account. An app removes whatever
# of theirs the cascade would miss or leave behind.
erasing_person = Signal()

# Sent with `before`, a time, when retention is on. An app removes its content that is older,
# and may return a queryset of the ids of conversations that it still needs.
erasing_old = Signal()

# Sent by `after_restore`, in its transaction. An app holds back what may have been done since.
restored = Signal()
