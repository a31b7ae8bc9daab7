from assistant.models.assistants import Assistant
from assistant.models.attachments import Attachment
from assistant.models.calls import ToolCall
from assistant.models.conversations import Conversation, Entry, Snapshot
from assistant.models.spend import Spend

__all__ = ["Assistant", "Attachment", "Conversation", "Entry", "Snapshot", "Spend", "ToolCall"]
