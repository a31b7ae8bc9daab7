from project.audit import checkpoints, offsite, search
from project.runtime import outbox, periodic

periodic.every(15, checkpoints.make_if_due)
periodic.every(15, search.extend)
outbox.register(*offsite.KINDS)
