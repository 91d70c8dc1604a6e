"""The facts that curators have yet to add, beside those that a graph lacks at random."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kenner.io.schema import Record, Via
from kenner.methods.ensemble.ranking.adaptation import ADAPTATION, Adaptation


@dataclass(frozen=True, eq=False)
class AddedDensity:
    """Each array is (relations + 1,), as in `Completeness`: what a density counts for."""

    adaptation: Adaptation
    calibration: tuple[list[float], list[float]]  # as the triple scorer's
    of_random: np.ndarray
    of_added: np.ndarray

    def mixed(
        self,
        log_densities: np.ndarray,
        inputs: np.ndarray,
        names: Sequence[str],
        relations: np.ndarray,
    ) -> np.ndarray:
        """The log density among both kinds, given that among the facts missing at random.

        `inputs` are those of a second stage.
        """
        added = np.interp(self.adaptation.of_inputs(inputs, names), *self.calibration)
        own = np.minimum(relations, len(self.of_random) - 1)
        return np.asarray(
            np.logaddexp(
                log_densities + np.log(self.of_random[own]), added + np.log(self.of_added[own])
            )
        )


ADDED_DENSITY = Record(
    AddedDensity,
    {
        "adaptation": ADAPTATION,
        "calibration": ([float], [float]),
        **dict.fromkeys(("of_random", "of_added"), Via([float], np.array)),
    },
)
