"""A question's type with no classifier: from its words, and what a table makes of them."""

from kenner.language.answering.analysis import QuestionAnalysis
from kenner.language.answering.keywords import direction
from kenner.language.answering.question_types import IMAGE_LIST_Q, IMAGE_Q, TABLE_Q, TEXT_Q
from kenner.language.indexing.chunks import IMAGE, PASSAGE


def likely_type(analysis: QuestionAnalysis) -> str:
    selection, tokens = analysis.selection, analysis.tokens
    has_images = bool(analysis.index.numbers[IMAGE])
    is_visual = has_images and (analysis.asks_about_pixels or analysis.phrase is not None)
    has_text = bool(analysis.index.numbers[PASSAGE])
    is_unsupported = selection is None or selection.is_unsupported
    unused = len(selection.unused) if selection else 0
    conditions = selection.conditions if selection else 0
    needs_text = has_text and (is_unsupported or unused > 1)
    asks_cell = selection and selection.column not in (None, selection.table.subject_column)
    if selection and "or" in tokens and direction(tokens)[0]:
        image, text = ("Compose(TableQ,ImageQ)", "Compose(TableQ,TextQ)")
        needs_text = has_text and unused > 2
        if is_visual:
            return f"Compare({image},{text if needs_text else TABLE_Q})"
        return f"Compare({TABLE_Q},{text})" if needs_text else TABLE_Q
    if is_visual and analysis.asks_about_pixels:
        if analysis.pictured or not (conditions or has_text):
            return IMAGE_Q
        is_row = conditions and not is_unsupported
        return f"Compose({IMAGE_Q},{TABLE_Q if is_row else TEXT_Q})"
    if is_visual:
        if selection and (asks_cell or selection.operation != "cells"):
            return f"Compose({TABLE_Q},{IMAGE_LIST_Q})"
        if conditions and not is_unsupported:
            return f"Intersect({IMAGE_LIST_Q},{TABLE_Q})"
        if not has_text or not analysis.rest:
            return IMAGE_LIST_Q
        return _through_text(IMAGE_LIST_Q, tokens)
    if selection is None or not (conditions or asks_cell or selection.operation != "cells"):
        return TEXT_Q
    if not needs_text and selection.items and (conditions or not unused):
        return TABLE_Q
    if not conditions:
        return f"Compose({TABLE_Q},{TEXT_Q})" if asks_cell else TEXT_Q
    return _through_text(TABLE_Q, tokens)


def _through_text(module: str, tokens: list[str]) -> str:
    is_choice = tokens[0] == "which"
    return f"Intersect({module},{TEXT_Q})" if is_choice else f"Compose({TEXT_Q},{module})"


def single_type(analysis: QuestionAnalysis, modality: str) -> str:
    images = IMAGE_Q if analysis.asks_about_pixels else IMAGE_LIST_Q
    return {"text": TEXT_Q, "table": TABLE_Q, "image": images}[modality]
