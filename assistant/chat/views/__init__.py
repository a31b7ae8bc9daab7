"""The chat: `pages` show it, and `changes` pass what people do on to the actions."""
