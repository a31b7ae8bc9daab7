"""Where each value in a write came from: how a reviewer spots one that was planted.

`tracing` searches the conversation once, `matching` says what counts as finding a value, and
`labels` keeps the answers with each revision.
"""
