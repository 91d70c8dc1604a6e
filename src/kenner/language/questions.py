"""`kenner.ask`, for a model or for an index."""

from typing import TYPE_CHECKING, Any

from kenner.api.model import Model
from kenner.language import answering, asking
from kenner.support.files import PathLike

if TYPE_CHECKING:
    from kenner.language.answering.asker import Answer
    from kenner.language.library.contents import Library


def ask(
    model: "Model | Library | PathLike", question: str, **options: Any
) -> "asking.Reply | Answer":
    """The options are those of `asking.ask` for a model, and of `answering.ask` for an index."""
    if isinstance(model, Model):
        return asking.ask(model, question, **options)
    return answering.ask(model, question, **options)
