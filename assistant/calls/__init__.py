"""A call's life: `proposals` makes it, `execution` runs it, and `states` moves it."""
