import lightgbm
import numpy as np
import pytest

from kenner.methods.ensemble.ranking.forest import Forest


def table(rng, rows, missing):
    """Column 0 is a category, and column 1 has few values."""
    features = rng.normal(size=(rows, 5)).astype(np.float32)
    features[:, 0], features[:, 1] = rng.integers(70, size=rows), rng.integers(-1, 2, size=rows)
    features[:, missing] = np.where(rng.random((rows, 1)) < 0.2, np.nan, features[:, missing])
    return features


def trained(seed, **more):
    rng = np.random.default_rng(seed)
    features = table(rng, 1500, [2, 3])
    label = features[:, 0] % 3 + np.nan_to_num(features[:, 1:], nan=2) @ rng.normal(size=4)
    parameters = {"verbosity": -1, "num_threads": 1, "min_data_per_group": 5, **more}
    return lightgbm.train(parameters, lightgbm.Dataset(features, label, categorical_feature=[0]), 8)


def test_the_outputs_are_lightgbms_also_for_values_that_it_never_met():
    boosters = [trained(0), trained(1, num_leaves=70), trained(2, min_gain_to_split=1e9)]
    forest = Forest.parsed([own.model_to_string() for own in boosters], 5)
    assert len(forest.goes_left) > 5
    assert forest.sizes[-1] == 0
    rng = np.random.default_rng(3)
    features = np.vstack([table(rng, 150, [column]) for column in range(5)])
    features[:4, 0], features[4:6, 2] = [-1, 95, 96, 1e6], [np.inf, -np.inf]
    edges = [np.nextafter(forest.threshold, side) for side in np.float32([-np.inf, np.inf])]
    at_thresholds = np.repeat(np.concatenate([forest.threshold, *edges])[:, None], 5, axis=1)
    at_thresholds[:, 0] = 7
    at_thresholds[np.abs(at_thresholds) < 1e-30] = 0  # LightGBM rounds these
    features = np.vstack([features, at_thresholds])
    expected = sum(own.predict(features, num_threads=1) for own in boosters)
    np.testing.assert_allclose(forest(features), expected, atol=1e-12)


@pytest.mark.parametrize("key", ["split_feature", "left_child", "num_leaves", "cat_threshold"])
def test_damaged_trees_are_refused(key):
    text = trained(0).model_to_string().replace(f"\n{key}=", f"\n{key}=99 ", 1)
    with pytest.raises(ValueError):
        Forest.parsed([text], 5)


def test_trees_that_read_past_the_features_are_refused():
    with pytest.raises(ValueError, match="do not fit"):
        Forest.parsed([trained(0).model_to_string()], 2)
