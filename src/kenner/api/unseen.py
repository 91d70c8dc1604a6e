"""Asking about an entity that the model does not have, from a description of it."""

import polars as pl

from kenner.core.contract import Answerer, Method, ReadsText
from kenner.graph.tables import NAME_SCHEMA, Tables
from kenner.support.errors import InputError, UnsupportedError

_LONGEST = 100_000  # letters
_NAMELESS = "It"


def with_unseen_entity(method: Answerer, name: object, description: str) -> Method:
    """A copy of `method` whose last entity is the described one, whoever else has its name."""
    if not isinstance(method, ReadsText) or not method.reads_text:
        raise UnsupportedError("this model does not read descriptions. Fit one with --text.")
    label = _NAMELESS if name is None else str(name)
    if not description.strip() or len(label + description) > _LONGEST:
        raise InputError(f"a description must have from 1 to {_LONGEST:,} letters.")
    own_id = f"{method.graph.entities.ids.max()!s}+"  # after every id, so unlike them all
    row = [text.encode(errors="replace").decode() for text in (own_id, label, description)]
    unseen = Tables(entities=pl.DataFrame([row], NAME_SCHEMA, orient="row"))
    return method.updated(method.graph.extended(unseen))
