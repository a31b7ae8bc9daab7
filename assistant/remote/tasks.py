from assistant.remote import listing
from assistant.tools import sources
from project.runtime import periodic

if sources.any_remote():
    periodic.every(2, listing.refresh_due)
