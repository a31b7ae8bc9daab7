from django.core.asgi import get_asgi_application

from project.live.stream import with_live_streams

application = with_live_streams(get_asgi_application())
