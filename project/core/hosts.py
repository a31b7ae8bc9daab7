import re

THIS_MACHINE = re.compile(r"(.+\.)?localhost(\.localdomain)?\.?|127\.[\d.]+|0\.0\.0\.0|::1?")


def is_elsewhere(host: str | None) -> bool:
    return bool(host and not THIS_MACHINE.fullmatch(host.lower()))
