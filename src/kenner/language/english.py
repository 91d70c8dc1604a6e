"""The lists of words in english.toml."""

import tomllib
from pathlib import Path

ENGLISH = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
WORDS = {name: frozenset(words.split()) for name, words in ENGLISH["words"].items()}
IDIOMS = {name: wording for wording, names in ENGLISH["idioms"].items() for name in names}
