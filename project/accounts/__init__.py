"""Users, tenants, roles, tokens, and every way of signing in."""
