"""The user's own language model. It proposes, and whoever asks it checks."""

from kenner.language.llm.client import LanguageModel, language_model
from kenner.language.llm.quotes import quoted

__all__ = ["LanguageModel", "language_model", "quoted"]
