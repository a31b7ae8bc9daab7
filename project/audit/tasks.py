from project.audit import checkpoints, offsite
from project.runtime import outbox, periodic

periodic.every(15, checkpoints.make_if_due)
outbox.register(*offsite.KINDS)
