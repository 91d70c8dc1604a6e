"""Fitting a scorer to one graph, from a perceptron that was trained on many others."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from kenner.methods.ensemble.ranking.perceptron import Perceptrons
from kenner.methods.ensemble.ranking.perceptron_training import Rows, Schedule, trained
from kenner.methods.ensemble.ranking.scorer import Scorer
from kenner.support.progress import Deadline


def untuned(prior: dict[str, float], pretrained: Perceptrons, names: Sequence[str]) -> Scorer:
    """For a graph of which nothing can be held out."""
    perceptrons = pretrained.moved_to(np.zeros((1, len(names)), np.float32), names)
    return Scorer(prior, perceptrons=perceptrons, stacked=True)


class FineTuning:
    """The linear terms are fitted first, since a few examples are enough for them."""

    def __init__(
        self,
        pretrained: Perceptrons,
        names: Sequence[str],
        rows: Rows,
        fit_linear: Callable[[Rows], Scorer],
    ) -> None:
        self._perceptrons = perceptrons = pretrained.moved_to(rows.features, names)
        inputs, self._directed = perceptrons.inputs(rows.features)
        known = perceptrons.of_inputs(inputs, self._directed)
        linear = fit_linear(rows.shifted(known))
        self._terms = linear(rows.features, names)
        self._rows = replace(rows.shifted(self._terms), features=inputs)
        self.start = replace(linear, perceptrons=perceptrons, stacked=True)
        self.start_scores = self._terms + known

    def tuned(
        self, used: np.ndarray | slice, schedule: Schedule, seed: int, deadline: Deadline
    ) -> Scorer:
        """Trained on the `used` rows."""
        rows, rng = self._rows.select(used), np.random.default_rng(seed)
        (member,) = self._perceptrons.members
        member = trained(member, rows, self._directed[used], schedule, rng, deadline)
        return replace(self.start, perceptrons=replace(self._perceptrons, members=[member]))

    def scores(self, tuned: Scorer) -> np.ndarray:
        """Of all rows, from the inputs that are at hand."""
        assert tuned.perceptrons is not None
        own = tuned.perceptrons.of_inputs(self._rows.features, self._directed)
        return np.asarray(self._terms + own)
