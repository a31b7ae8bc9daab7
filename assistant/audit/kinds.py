"""Every kind of event, with the label that auditors see."""

from django.utils.translation import gettext_lazy as _

KINDS = {
    # A call's states
    "call.proposed": _("Proposed"),
    "call.refused": _("Refused"),
    "call.awaiting_approval": _("Sent for approval"),
    "call.approved": _("Approved"),
    "call.rejected": _("Rejected"),
    "call.expired": _("Expired"),
    "call.cancelled": _("Cancelled"),
    "call.running": _("Started"),
    "call.succeeded": _("Succeeded"),
    "call.failed": _("Failed"),
    "call.unknown": _("Outcome unknown"),
    "call.late_result": _("Result arrived after the call was settled"),
    # Approvals
    "request.revised": _("Shown to reviewers"),
    "request.rerouted": _("Rules applied again"),
    "request.voted": _("Decision"),
    "request.decision_refused": _("Decision refused"),
    "request.reminded": _("Reminder sent"),
    "request.escalated": _("Escalated"),
    "request.noted": _("Internal note"),
    "request.question_asked": _("Question to the requester"),
    "request.question_answered": _("Requester's answer"),
    "request.followed_up": _("Followed up after expiry"),
    "rule.created": _("Rule added"),
    "rule.changed": _("Rule changed"),
    "rule.deleted": _("Rule deleted"),
    "writes.paused": _("Writes paused"),
    "writes.resumed": _("Writes resumed"),
    # Conversations
    "conversation.started": _("Conversation started"),
    "conversation.renamed": _("Conversation renamed"),
    "conversation.opened": _("Conversation opened by staff"),
    "message.sent": _("Message sent"),
    "turn.stopped": _("Turn stopped"),
    "turn.failed": _("Turn failed"),
    "turn.retried": _("Turn retried"),
    "model.requested": _("Model request"),
    "snapshot.stored": _("Prompt and tools stored"),
    "limit.reached": _("Limit reached"),
    # Tools and assistants
    "assistant.created": _("Assistant created"),
    "assistant.changed": _("Assistant changed"),
    "assistant.deleted": _("Assistant deleted"),
    "drafts.exported": _("Draft eval cases exported"),
    # Accounts
    "token.created": _("API token created"),
}
