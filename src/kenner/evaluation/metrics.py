"""The figures that ranks, decisions and probabilities are summed up by."""

import numpy as np
import polars as pl

HITS = (1, 3, 10)
_BINS = 10
_Z = 1.96  # of a 95% interval


def mean_reciprocal_rank(ranks: np.ndarray) -> float:
    """NaN if there are none. A miss has an infinite rank."""
    return float(np.mean(1 / ranks)) if len(ranks) else np.nan


def rank_metrics(ranks: np.ndarray, worst: float = np.inf) -> dict[str, float]:
    """`mrr`, `mr` and `hits@k`. In the mean rank, a miss counts as `worst`."""
    return {
        "mrr": mean_reciprocal_rank(ranks),
        "mr": float(np.minimum(ranks, worst).mean()),
        **{f"hits@{k}": float(np.mean(ranks <= k)) for k in HITS},
    }


def mean_interval(values: np.ndarray, clusters: np.ndarray) -> tuple[float, float]:
    """A 95% interval for the mean of values from 0 to 1. Those of one cluster may be alike."""
    cluster = np.unique(clusters, return_inverse=True)[1]
    mean, count = values.mean(), cluster.max() + 1
    residuals = np.bincount(cluster, values - mean)
    error = np.sqrt(residuals @ residuals * count / max(count - 1, 1)) / len(values)
    # Values that are all alike have no spread, and still prove little: the rule of three.
    reach = max(_Z * error, 3 / count * max(mean, 1 - mean) ** count)
    return float(max(mean - reach, 0)), float(min(mean + reach, 1))


def classification_metrics(found: int, mistaken: int, n_true: int) -> dict[str, float]:
    """From how many true and false ones were called true, and how many are true in all."""
    return {
        "precision": found / max(found + mistaken, 1),
        "recall": found / max(n_true, 1),
        "f1": 2 * found / max(found + mistaken + n_true, 1),
    }


def reliability(probability: np.ndarray, true: np.ndarray) -> pl.DataFrame:
    """Bins of equal count: their mean `probability`, `share_true` and `count`. NaN is left out."""
    given = np.flatnonzero(~np.isnan(probability))
    order = given[np.argsort(probability[given], kind="stable")]
    bins = [part for part in np.array_split(order, _BINS) if len(part)]
    return pl.DataFrame(
        [(probability[part].mean(), true[part].mean(), len(part)) for part in bins],
        schema={"probability": pl.Float64, "share_true": pl.Float64, "count": pl.Int64},
        orient="row",
    )


def calibration_error(bins: pl.DataFrame) -> float | None:
    """The expected calibration error of `reliability`'s bins."""
    if bins.is_empty():
        return None
    gaps = (bins["probability"] - bins["share_true"]).abs()
    return float(np.average(gaps, weights=bins["count"]))
