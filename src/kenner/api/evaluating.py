"""What `Model.evaluate` returns: the figures, and their plot."""

from kenner.api.plots import plot_reliability
from kenner.evaluation.link_prediction import Figures
from kenner.support.files import PathLike


class Evaluation(Figures):
    def plot(self, path: PathLike) -> None:
        """Draw the reliability plot as PNG, SVG or PDF."""
        plot_reliability(self.reliability, self.calibration_error, path)

    def _repr_html_(self) -> str:
        from kenner.api.notebook import evaluation_html

        return evaluation_html(self)
