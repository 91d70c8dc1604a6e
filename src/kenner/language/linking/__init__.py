"""Entity linking: from mentions in text to the entities of a catalogue."""

from kenner.language.linking.linker import Linker, fit_linker, link

__all__ = ["Linker", "fit_linker", "link"]
