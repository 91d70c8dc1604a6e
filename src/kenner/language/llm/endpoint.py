"""Where a language model is, and which key may be sent there."""

import os
from dataclasses import dataclass
from ipaddress import ip_address
from urllib.parse import parse_qsl, urlsplit

from kenner.support.errors import InputError

_OPENAI = "https://api.openai.com/"
_LOCAL_DOMAINS = (".localhost", ".local", ".internal", ".lan")


@dataclass(frozen=True, repr=False)
class Endpoint:
    base: str  # without the query, so that it can be shown
    query: dict[str, str]
    host: str
    key_from: str | None  # the name of an environment variable

    @classmethod
    def at(cls, url: str, key_from: str | None) -> "Endpoint":
        try:
            parts = urlsplit(url.strip())
            is_valid = parts.scheme in ("http", "https") and parts.port != 0 and url.isprintable()
        except ValueError:
            is_valid = False
        if not is_valid or not parts.hostname:
            raise InputError("--llm takes a URL, such as http://localhost:11434/v1.")
        if "@" in parts.netloc:
            raise InputError(
                "the URL of --llm cannot hold a password. Put the key in an environment variable, "
                "and name that with --llm-key-from."
            )
        path = parts.path.rstrip("/").removesuffix("/chat/completions") if parts.path else ""
        base = f"{parts.scheme}://{parts.netloc}{path if parts.path.strip('/') else '/v1'}"
        if key_from is None and f"{base}/".startswith(_OPENAI):
            key_from = "OPENAI_API_KEY"
        endpoint = cls(base, dict(parse_qsl(parts.query)), parts.hostname, key_from)
        if endpoint.key() and parts.scheme == "http" and not endpoint.is_nearby:
            raise InputError(f"{base} would get the key unencrypted. Use https.")
        return endpoint

    def key(self) -> str | None:
        if self.key_from is None:
            return None
        key = os.environ.get(self.key_from, "").strip()
        if not key or not (key.isascii() and key.isprintable()):
            # The name is not repeated, since it may be the key itself.
            name = "OPENAI_API_KEY" if self.key_from == "OPENAI_API_KEY" else "of --llm-key-from"
            raise InputError(
                f"the environment variable {name} holds no key. --llm-key-from takes the name of "
                "a variable, and never the key itself."
            )
        return key

    @property
    def is_this_machine(self) -> bool:
        try:
            address = ip_address(self.host)
        except ValueError:
            return f".{self.host}".endswith(".localhost")
        return address.is_loopback or address.is_unspecified

    @property
    def is_nearby(self) -> bool:
        """On this machine or its private network."""
        try:
            return not ip_address(self.host).is_global
        except ValueError:
            return "." not in self.host or self.host.endswith(_LOCAL_DOMAINS)
