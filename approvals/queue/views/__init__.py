"""Pages for staff. They parse input, fetch through `access`, and call an action."""
