"""Find what a knowledge graph is missing, how likely each finding is, and why."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from kenner.api.comparing import compare as compare
    from kenner.api.evaluating import Evaluation as Evaluation
    from kenner.api.explaining import Explanation as Explanation
    from kenner.api.lifecycle import fit as fit
    from kenner.api.lifecycle import load as load
    from kenner.api.lifecycle import update as update
    from kenner.api.model import Model as Model
    from kenner.api.predicting import Prediction as Prediction
    from kenner.graph.graph import Graph as Graph
    from kenner.graph.wording import Reason as Reason
    from kenner.io.readers import ReadOptions as ReadOptions
    from kenner.io.readers import read as read
    from kenner.io.writers import write as write
    from kenner.language.describing import describe as describe
    from kenner.language.extracting import extract as extract
    from kenner.language.extracting import fit_extractor as fit_extractor
    from kenner.language.library import index as index
    from kenner.language.library import open_index as open_index
    from kenner.language.linking import fit_linker as fit_linker
    from kenner.language.linking import link as link
    from kenner.language.questions import ask as ask
    from kenner.language.writing import evaluate_writer as evaluate_writer
    from kenner.language.writing import fit_writer as fit_writer
    from kenner.support.errors import KennerError as KennerError

# Imported on first use, so that `kenner --help` does not wait for Polars and Numba.
_HOMES = {
    "Evaluation": "api.evaluating",
    "Explanation": "api.explaining",
    "Graph": "graph.graph",
    "KennerError": "support.errors",
    "Model": "api.model",
    "Prediction": "api.predicting",
    "ReadOptions": "io.readers",
    "Reason": "graph.wording",
    "ask": "language.questions",
    "compare": "api.comparing",
    "describe": "language.describing",
    "evaluate_writer": "language.writing",
    "extract": "language.extracting",
    "fit": "api.lifecycle",
    "fit_extractor": "language.extracting",
    "fit_linker": "language.linking",
    "fit_writer": "language.writing",
    "index": "language.library",
    "link": "language.linking",
    "load": "api.lifecycle",
    "open_index": "language.library",
    "read": "io.readers",
    "update": "api.lifecycle",
    "write": "io.writers",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'kenner' has no attribute {name!r}")
    return getattr(import_module(f"kenner.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
