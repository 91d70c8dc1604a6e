"""How much each way in which two names differ counts against a pair, in these two graphs."""

from enum import IntEnum

import numpy as np
from scipy.special import expit


class Level(IntEnum):
    UNKNOWN = 0  # the names cannot be compared
    SAME = 1
    ALIKE = 2
    UNLIKE = 3
    # Two special cases of ALIKE:
    LOOK_ALIKE = 4  # Austria and Australia; but also Autriche and Austria
    CONTRAST = 5  # Tom Baker and Tom Baker Jr.


_PRIOR_MATCHES, _RAREST = np.array([4, 0.5, 0.02]), 0.0002  # of SAME, ALIKE and UNLIKE; a share
_BY_CHANCE = np.array([0, 0, 0.5, 0.5, 3, 10])  # matches at each level that show nothing
_DOUBT = np.array([0, 0, 9, 10, 9, 9])  # match weights
# A special case is like any other once it has this share of the matches, and a few more.
_USUAL_SHARE, _FEW, _LEAST_TRUST = np.array([0.005, 0.001]), 3, np.array([0.01, 0.001])


def level_weights(levels: np.ndarray, odds: np.ndarray) -> np.ndarray:
    """(levels,) the logarithm of each one's share of the matches.

    Where nearly all matches have the same name, any other name then counts against a pair. `odds`
    are logarithms without these weights. A pair with another name is counted only as far as it
    would match if that were rare, or a few look-alikes would vouch for each other.
    """
    found = np.bincount(levels, expit(odds - _DOUBT[levels]), len(Level))
    _, same, alike, unlike, *special = (found - _BY_CHANCE).clip(0)
    counts = np.array([same, alike + sum(special), unlike]) + _PRIOR_MATCHES
    shares = (counts / counts.sum()).clip(_RAREST)
    trust = (np.array(special) / (_USUAL_SHARE * counts.sum() + _FEW)).clip(_LEAST_TRUST, 1)
    return np.log([1, *shares, *(shares[1] * trust)])
