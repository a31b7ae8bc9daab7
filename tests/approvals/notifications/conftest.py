from tests.support.notifications import mail, receiver, slack, webhook

__all__ = ["mail", "receiver", "slack", "webhook"]
