"""Settings. Those that come from the environment are listed in docs/settings.md."""

import django_stubs_ext

from project.settings.accounts import *
from project.settings.audit import *
from project.settings.chat import *
from project.settings.database import *
from project.settings.limits import *
from project.settings.logs import *
from project.settings.mail import *
from project.settings.security import *
from project.settings.site import *
from project.settings.web import *
from project.settings.workers import *

django_stubs_ext.monkeypatch()
