from django.core.asgi import get_asgi_application

from project.operations.body_limits import with_body_limit
from project.web.streams import with_live_streams

application = with_body_limit(with_live_streams(get_asgi_application()))
