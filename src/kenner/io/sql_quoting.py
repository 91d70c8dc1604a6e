"""Names and values as text in standard SQL, which SQLite and PostgreSQL both follow."""

from kenner.support.errors import OutputError


def quoted_name(name: str) -> str:
    return _quoted(name, '"')


def quoted_text(text: str) -> str:
    return _quoted(text, "'")


def _quoted(text: str, mark: str) -> str:
    if "\0" in text:  # it would end the statement inside the quotes
        raise OutputError(f"{text[:60]!r} has a NUL character, which SQL cannot hold. Use .jsonl.")
    return mark + text.replace(mark, 2 * mark) + mark
