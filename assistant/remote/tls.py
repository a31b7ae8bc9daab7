from functools import cache
from ssl import SSLContext

import httpx2


@cache
def certificates() -> SSLContext:
    """Each call has a client of its own, which would otherwise load them all anew."""
    return httpx2.create_ssl_context()
