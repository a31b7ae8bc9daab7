from assistant.tools import sources
from project.runtime import periodic

for source in sources.listed():
    if source.is_remote:
        periodic.every(2, source.refresh_due)
