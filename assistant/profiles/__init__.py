"""The configured models, and named assistants: who gets which tools and model."""
