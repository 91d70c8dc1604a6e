"""Turning facts that a curator accepted or rejected into decisions to learn from."""

import numpy as np
from scipy.special import logit

from kenner.core.beliefs import Beliefs
from kenner.core.feedback import Decisions
from kenner.graph.facts import among, without
from kenner.graph.graph import Graph

_MOST_ACCEPTED, _MOST_REJECTED = 500, 2000  # of one update; each is scored
_LISTED = logit(0.02) - np.log(0.1)  # the method's log odds from which a fact makes a list
_UNOPPOSED, _FOR_A_REJECTION = 3, 20  # how many accepted facts count
_RECENT = 25


def reviewed(beliefs: Beliefs, accepted: np.ndarray, rejected: np.ndarray) -> Decisions:
    """The decisions so far, and then these on facts that the graph did not know."""
    return beliefs.decisions.followed_by(_decisions(beliefs, accepted, rejected)[0])


def after_update(beliefs: Beliefs, graph: Graph) -> Decisions:
    """The decisions so far, and those that the change to `graph` implies.

    New facts may come from an export rather than a review, and then nobody has seen the wrong
    rows. So they count only as far as they look like its rows, and as rejections came with them.
    """
    old = beliefs.graph
    if old.time_kind:
        return beliefs.decisions
    changed = without(graph.known, old.known), without(graph.false, old.false)
    earlier = beliefs.decisions.without(np.vstack([*changed, graph.retracted]))
    new, log_odds = _decisions(beliefs, *changed)
    accepted, rejected = new.accepted == 1, new.accepted == 0
    if accepted.any():
        listed = log_odds[accepted] >= log_odds[rejected].min(initial=_LISTED)
        weight = listed * listed.mean() ** 3
        before = (earlier.accepted == 0) & ~earlier.is_removal
        room = _UNOPPOSED + _FOR_A_REJECTION * (rejected.sum() + before.sum())
        new.weight[accepted] = weight * min(room / max(weight.sum(), 1), 1)
    return earlier.followed_by(removals(old, graph)).followed_by(new)


def removals(old: Graph, graph: Graph) -> Decisions:
    """Of the facts that `old` stored and `graph` has as false."""
    return Decisions.removing(among(graph.false, old.known)[:_MOST_REJECTED])


def precision(decisions: Decisions) -> dict[str, float | int] | None:
    """How many reviewed suggestions were right, in all and lately. None before any rejection."""
    accepted = decisions.accepted[decisions.weight > 0]
    if accepted.all():
        return None
    recent = accepted[-_RECENT:]
    return {
        "decided": len(accepted),
        "precision": float(accepted.mean()),
        "recent": len(recent),
        "recent_precision": float(recent.mean()),
    }


def _decisions(
    beliefs: Beliefs, accepted: np.ndarray, rejected: np.ndarray
) -> tuple[Decisions, np.ndarray]:
    """Of those that the model could have suggested; and the method's own log odds of each."""
    graph, parts = beliefs.graph, []
    for facts in (accepted, rejected):
        own = facts[(facts < [len(names) for names in graph.roles.values()]).all(axis=1)]
        parts.append(own[~np.logical_or(*graph.status(own))])
    # One stride for both keeps their proportion. A mass of new facts must not thin the rejections.
    stride = len(parts[1]) // _MOST_REJECTED + 1
    strides = max(stride, len(parts[0]) // max(_MOST_ACCEPTED, 10 * len(parts[1])) + 1), stride
    parts = [
        np.unique(beliefs.statements(own[::every]), axis=0)
        for own, every in zip(parts, strides, strict=True)
    ]
    facts, outcomes = (
        np.vstack(parts),
        np.repeat(np.array([1, 0], np.uint8), [len(own) for own in parts]),
    )
    log_odds = beliefs.method.assess(facts).log_odds if len(facts) else np.empty(0)
    # Mixed, so that the latest decisions are not all of one kind.
    kept = np.random.default_rng(0).permutation(np.flatnonzero(np.isfinite(log_odds)))
    before = beliefs.undecided_odds(facts[kept], log_odds[kept])
    return Decisions(facts[kept], outcomes[kept], before, np.ones(len(kept))), log_odds[kept]
