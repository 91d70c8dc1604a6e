"""A method and its fit's report, to and from a model file."""

from kenner.api.methods import METHODS, method_class
from kenner.core.contract import Method, State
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
    },
)


def save(path: PathLike, name: str, method: Method, report: FitReport) -> None:
    contents = _REPORT.dump(report).contents
    if report.mrr_low is None:  # a model from before there were intervals keeps its layout
        del contents["mrr_low"], contents["mrr_high"]
    model_file.write(path, model_file.ModelFile(method.graph, name, contents, *method.state()))


def load(path: PathLike) -> tuple[str, Method, FitReport]:
    with model_file.opened(path) as saved:
        if saved.method not in METHODS:
            raise ModelFileError(
                f"{path} uses the method {saved.method!r}, which is newer. Upgrade kenner."
            )
        state = State(saved.settings, saved.arrays)
        method = method_class(saved.method).restore(saved.graph, state)
        return saved.method, method, _REPORT.load(saved.report)
