"""A method and its fit's report, to and from a model file."""

from typing import cast

import numpy as np

from kenner.api.methods import METHODS, method_class
from kenner.core.beliefs import Beliefs
from kenner.core.contract import Method, State
from kenner.core.feedback import DECISIONS, Decisions
from kenner.evaluation.report import FitReport
from kenner.io import model_file
from kenner.io.schema import Maybe, Record, Via
from kenner.support.errors import ModelFileError
from kenner.support.files import PathLike

_REPORT = Record(
    FitReport,
    {
        "seconds": float,
        "seed": int,
        "mrr": Maybe(float),
        "hits_at_1": Maybe(float),
        "hits_at_10": Maybe(float),
        "questions": int,
        "by_relation": Maybe([Via((int, int, float, float), list)], ()),
        "mrr_low": Maybe(float),
        "mrr_high": Maybe(float),
        "popularity_mrr": Maybe(float),
        "added": Maybe(int, omitted=True),
    },
)


def save(path: PathLike, name: str, beliefs: Beliefs, report: FitReport) -> None:
    method, contents = cast(Method, beliefs.method), _REPORT.dump(report).contents
    decisions = DECISIONS.dump(beliefs.decisions).arrays if len(beliefs.decisions.facts) else {}
    model_file.write(
        path, model_file.ModelFile(method.graph, name, contents, *method.state(), decisions)
    )


def load(path: PathLike) -> tuple[str, Beliefs, FitReport]:
    with model_file.opened(path) as saved:
        if saved.method not in METHODS:
            raise ModelFileError(
                f"{path} uses the method {saved.method!r}, which is newer. Upgrade kenner."
            )
        state = State(saved.settings, saved.arrays)
        method = method_class(saved.method).restore(saved.graph, state)
        decisions = DECISIONS.load({}, saved.decisions) if saved.decisions else Decisions()
        if (decisions.facts.view(np.uint32) >= [*map(len, saved.graph.roles.values())]).any():
            raise ValueError("its decisions use numbers that have no name")
        return saved.method, Beliefs(method, decisions), _REPORT.load(saved.report)
