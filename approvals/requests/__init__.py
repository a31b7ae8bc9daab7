"""A request's life: its revisions, quorums and deadlines, and where its values came from."""
