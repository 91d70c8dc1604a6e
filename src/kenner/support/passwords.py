"""Keeping the passwords of addresses out of every message."""

import re

_PASSWORDS = re.compile(
    r"""
    (https?:/+[^\s:/]*:) (?!\d+[/?]) \S*(?=@)   # not a port, as in http://host:80/@name
    | (\b(?!https?:|file:)[a-z][a-z0-9+]+:/+[^\s:/]*:) .*(?=@)   # a path has lost one slash
    | (\b(?:ssl)?password\s*=\s*) (?:'[^']*'|[^\s&]+)
    """,
    re.VERBOSE | re.IGNORECASE,
)


def without_passwords(text: str) -> str:
    return _PASSWORDS.sub(r"\1\2\3***", text)
