"""Checking that a language model's quotation is really in the text."""

import re

_ALIKE = ("'\u2018\u2019", '"\u201c\u201d', "-\u2010\u2011\u2013\u2014")
_PATTERNS = {mark: f"[{marks}]" for marks in _ALIKE for mark in marks}


def quoted(quote: str, text: str) -> tuple[int, int] | None:
    """Where the text has these whole words, whatever their case, spacing and style of marks."""
    words = quote.strip().rstrip(".").split()
    if not any(map(str.isalnum, quote)) or len("".join(words)) > len(text):
        return None
    body = r"\s+".join("".join(_PATTERNS.get(c) or re.escape(c) for c in word) for word in words)
    # "5" is no quotation of "2.5", "15" or "5,000".
    before = r"(?<!\w)(?<!\d[.,](?=\d))" * words[0][0].isalnum()
    after = r"(?!\w)(?!(?<=\d)[.,]\d)" * words[-1][-1].isalnum()
    found = re.search(before + body + after, text, re.IGNORECASE)
    return found.span() if found else None
