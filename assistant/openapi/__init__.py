"""Tools from OpenAPI specifications."""
