"""A tool whose template knows only some of its arguments."""

from dataclasses import replace

from tests.support import tools

post_letter = replace(tools.post_letter, template="assistant/helpdesk/calls/email.html")
