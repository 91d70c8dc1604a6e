"""A question's type with no classifier: from its words, and what a table makes of them."""

from kenner.language.answering import cues
from kenner.language.answering.clues import Clues
from kenner.language.answering.question_types import IMAGE, IMAGE_LIST, TABLE, TEXT
from kenner.language.library import units as kinds


def likely_type(clues: Clues) -> str:
    table, said = clues.selection, clues.said
    has_images = bool(clues.library.numbers[kinds.IMAGE])
    is_visual = has_images and (clues.asks_about_pixels or clues.phrase is not None)
    has_text = bool(clues.library.numbers[kinds.PASSAGE])
    needs_text = has_text and (table is None or table.is_beyond or len(table.unused) > 1)
    conditions = table.conditions if table else 0
    asks_cell = table is not None and table.column not in (None, table.sheet.naming)
    if table and "or" in said and cues.direction(said)[0]:
        image, text = ("Compose(TableQ,ImageQ)", "Compose(TableQ,TextQ)")
        needs_text = has_text and len(table.unused) > 2
        if is_visual:
            return f"Compare({image},{text if needs_text else TABLE})"
        return f"Compare({TABLE},{text})" if needs_text else TABLE
    if is_visual and clues.asks_about_pixels:
        if clues.pictured or not (conditions or has_text):
            return IMAGE
        is_row = table and conditions and not table.is_beyond
        return f"Compose({IMAGE},{TABLE if is_row else TEXT})"
    if is_visual:
        if table and (asks_cell or table.operation != "cells"):
            return f"Compose({TABLE},{IMAGE_LIST})"
        if table and conditions and not table.is_beyond:
            return f"Intersect({IMAGE_LIST},{TABLE})"
        if not has_text or not clues.rest:
            return IMAGE_LIST
        kind = "Intersect({1},{0})" if said[0] == "which" else "Compose({0},{1})"
        return kind.format(TEXT, IMAGE_LIST)
    if table is None or not (conditions or asks_cell or table.operation != "cells"):
        return TEXT
    if not needs_text and table.items and (conditions or not table.unused):
        return TABLE
    if not conditions:
        return f"Compose({TABLE},{TEXT})" if asks_cell else TEXT
    return f"Intersect({TABLE},{TEXT})" if said[0] == "which" else f"Compose({TEXT},{TABLE})"


def single_type(clues: Clues, modality: str) -> str:
    images = IMAGE if clues.asks_about_pixels else IMAGE_LIST
    return {"text": TEXT, "table": TABLE, "image": images}[modality]
