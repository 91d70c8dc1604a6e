"""Writers that learn from examples how facts are put into words."""

from kenner.language.writing.scoring import WritingScores, evaluate_writer
from kenner.language.writing.writer import Writer, fit_writer

__all__ = ["Writer", "WritingScores", "evaluate_writer", "fit_writer"]
