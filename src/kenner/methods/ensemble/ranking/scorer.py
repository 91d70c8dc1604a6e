"""A score from named features: a few linear terms, corrected by perceptrons and boosted trees."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from kenner.io.schema import Maybe, Record
from kenner.methods.ensemble.ranking.perceptron import PERCEPTRONS, Perceptrons
from kenner.support import openmp
from kenner.support.caching import cached_property
from kenner.support.parallel import parallel_map, slices, thread_count
from kenner.support.progress import Deadline, log, task

if TYPE_CHECKING:
    import lightgbm

_CATEGORIES = ("structure.step", "activity.step")
_ROWS_A_THREAD = 40_000  # with fewer, threads mostly wait for one another
# Trees that may bring no gain on the stopping examples: a share of the most, and a number.
_PATIENCE, _MOST_PATIENCE = 0.2, 30


@dataclass(frozen=True, eq=False)
class Scorer:
    """Features are picked by name, so a saved scorer outlives changes to the sources' lists."""

    weights: Mapping[str, float]
    tree_features: Sequence[str] = ()
    forests: Sequence[str] = ()  # in LightGBM's text format; their outputs are averaged
    perceptrons: Perceptrons | None = None
    stacked: bool = False  # the trees correct the perceptrons; else the two are averaged
    gain: float = 1.0  # of the whole correction

    def __call__(self, features: np.ndarray, names: Sequence[str]) -> np.ndarray:
        if len(features) > _ROWS_A_THREAD:
            parts = (features[part] for part in slices(len(features), _ROWS_A_THREAD // 4))
            return np.concatenate([*parallel_map(lambda part: self(part, names), parts)])
        # Column by column, not by BLAS: a row's score must not depend on its neighbours.
        scores = sum(self._terms(features, names).T, np.zeros(len(features)))
        if self.forests and len(features):
            scores += self._trust * self._predict(features, names, raw_score=True)
        if self.perceptrons and len(features):
            own = _columns(features, names, self.perceptrons.names)
            scores += self._trust * self.perceptrons(own)
        return scores

    def parts(self, features: np.ndarray, names: Sequence[str]) -> dict[str, np.ndarray]:
        """Each row's score split by source, up to a constant. Trees are split by SHAP values."""
        columns = list(zip(self.weights, self._terms(features, names).T, strict=True))
        if self.forests:
            shap = self._predict(features, names, pred_contrib=True)[:, :-1] * self._trust
            columns += zip(self.tree_features, shap.T, strict=True)
        if self.perceptrons:
            own = self.perceptrons.parts(_columns(features, names, self.perceptrons.names))
            columns += [(source, self._trust * part) for source, part in own.items()]
        parts: dict[str, np.ndarray] = {}
        for name, column in columns:
            source = name.partition(".")[0]
            parts[source] = parts.get(source, 0) + column
        return parts

    def _terms(self, features: np.ndarray, names: Sequence[str]) -> np.ndarray:
        return linear_columns(features, names, self.weights) * np.array([*self.weights.values()])

    def _predict(self, features: np.ndarray, names: Sequence[str], **kind: Any) -> np.ndarray:
        chosen = _columns(features, names, self.tree_features)
        outputs = [booster.predict(chosen, num_threads=1, **kind) for booster in self._boosters]
        return np.asarray(sum(map(np.asarray, outputs))) / len(outputs)

    @property
    def _trust(self) -> float:
        return self.gain / (2 if self.forests and self.perceptrons and not self.stacked else 1)

    @cached_property
    def _boosters(self) -> list["lightgbm.Booster"]:
        openmp.prepare("lightgbm")
        import lightgbm

        return [lightgbm.Booster(model_str=forest) for forest in self.forests]


SCORER = Record(
    Scorer,
    {
        "weights": {str: float},
        "tree_features": [str],
        "forests": [str],
        "perceptrons": Maybe(PERCEPTRONS),
        "stacked": Maybe(bool, False, omitted=True),
        "gain": Maybe(float, 1.0, omitted=True),
    },
)


class Examples(Protocol):
    """Rows to learn from, with their loss."""

    @property
    def features(self) -> np.ndarray: ...

    def loss(self, scores: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        """The total, and its gradient and Hessian by each score."""


def linear_columns(features: np.ndarray, names: Sequence[str], wanted: Iterable[str]) -> np.ndarray:
    """The wanted columns, with 0 for a missing value."""
    chosen = _columns(features, names, list(wanted))
    return np.where(np.isnan(chosen), 0, chosen)


def _columns(features: np.ndarray, names: Sequence[str], wanted: Sequence[str]) -> np.ndarray:
    if list(wanted) == list(names):
        return features
    return features.take([names.index(name) for name in wanted], axis=1)


@dataclass(frozen=True)
class TreeSettings:
    most: int
    leaves: int
    rate: float
    seed: int
    forests: int = 1  # that are fitted at once, and share the cores


def boost(
    start: Scorer,
    names: Sequence[str],
    learning: Examples,
    stopping: Examples,
    settings: TreeSettings,
    deadline: Deadline,
    description: str,
) -> Scorer:
    """Add trees to `start` for as long as they lower the loss on `stopping`."""

    openmp.prepare("lightgbm")
    import lightgbm

    threads = min(len(learning.features) // _ROWS_A_THREAD, thread_count() // settings.forests)
    parameters = {
        "objective": "none",
        "metric": "none",
        "learning_rate": settings.rate,
        "num_leaves": settings.leaves,
        "max_bin": 63,
        "min_data_in_leaf": int(np.clip(len(learning.features) // 2000, 15, 200)),
        "min_sum_hessian_in_leaf": 1.0,
        "lambda_l2": float(np.clip(len(learning.features) / 5000, 5, 80)),
        "max_delta_step": 3.0,
        "feature_fraction": 0.25,
        "cat_smooth": 50.0,
        "cat_l2": 200.0,
        "bin_construct_sample_cnt": 20_000,
        "feature_pre_filter": False,
        "force_col_wise": True,
        "deterministic": True,
        "seed": settings.seed,
        "num_threads": max(threads, 1),
        "verbosity": -1,
    }
    categories = [place for place, name in enumerate(names) if name in _CATEGORIES]

    def dataset(examples: Examples, **more: Any) -> "lightgbm.Dataset":
        return lightgbm.Dataset(
            examples.features,
            label=np.zeros(len(examples.features), np.float32),
            init_score=start(examples.features, names),
            params=parameters,
            categorical_feature=categories,
            **more,
        )

    rows = dataset(learning)
    booster = lightgbm.Booster(parameters, rows)
    booster.add_valid(dataset(stopping, reference=rows), "stopping")

    def stopping_loss() -> float:
        return booster.eval_valid(lambda scores, _: ("loss", stopping.loss(scores)[0], False))[0][2]

    best_round, best_count, best_loss = 0, 0, stopping_loss()
    with task(description, settings.most) as advance:
        for count in deadline.limit(range(1, settings.most + 1)):
            booster.update(fobj=lambda scores, _: learning.loss(scores)[1:])
            if (loss := stopping_loss()) < best_loss:
                best_round, best_count, best_loss = count, booster.current_iteration(), loss
            if count - best_round >= min(_PATIENCE * settings.most, _MOST_PATIENCE):
                break
            advance(1)
    log.debug("%s: %d trees on %d rows", description, best_count, len(learning.features))
    if best_count == 0:
        return start
    forest = booster.model_to_string(num_iteration=best_count)
    return replace(start, tree_features=tuple(names), forests=[forest])
