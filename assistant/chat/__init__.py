"""The customers' pages, and what people can do in a conversation."""
