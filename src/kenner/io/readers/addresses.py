"""The addresses of servers that a user names as sources."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from kenner.io.readers.formats import format_of

_URL = re.compile(r"(?P<scheme>[a-z][a-z0-9+]+)://(?P<rest>.*)", re.IGNORECASE | re.DOTALL)


@dataclass(frozen=True)
class Address:
    scheme: str  # in lower case
    url: str = field(repr=False)  # may hold a password

    @property
    def is_web(self) -> bool:
        return self.scheme in ("http", "https")

    @property
    def is_postgres(self) -> bool:
        return self.scheme.partition("+")[0] in ("postgresql", "postgres")

    def __str__(self) -> str:
        """Without the user and the parameters, either of which may hold a secret."""
        rest = re.sub(r"[?&]\w+=.*", "", self.url.partition("://")[2], flags=re.DOTALL)
        shown = rest.rpartition("@")[2]
        # An `@` that was cut off with the parameters may have ended a password.
        is_sure = self.url.count("@") == rest.count("@") or ":" not in re.sub(r":\d+/", "", shown)
        return f"{self.scheme}://{shown if is_sure else '...'}"


def address_of(source: object) -> Address | None:
    """Only text names a server. A `Path` never does, and neither does a link to a file."""
    if not isinstance(source, str) or not (found := _URL.fullmatch(source)):
        return None
    address = Address(found["scheme"].lower(), source)
    path = Path(str(address).partition("://")[2].partition("/")[2])
    return None if format_of(path) and not address.is_postgres else address
