"""Paying approved refunds through Stripe."""
