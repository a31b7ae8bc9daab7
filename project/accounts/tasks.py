from project.accounts import sessions
from project.accounts.entrance import codes
from project.accounts.sso import lapse
from project.runtime import outbox, periodic

periodic.every(600, codes.forget_old)
periodic.every(3600, sessions.forget_expired)
periodic.every(5, lapse.close_streams)
outbox.register(codes.MAIL)
