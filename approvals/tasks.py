from approvals.notifications import channels
from approvals.requests import deadlines
from project.runtime import outbox, periodic

periodic.every(5, deadlines.enforce)
outbox.register(*channels.ALL)
