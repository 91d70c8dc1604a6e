"""Errors for `kenner audit` to find. They share no code with the slips that it plants itself.

Each function gives a table of facts, and those of them that are wrong.
"""

import numpy as np
import polars as pl
from harness import ROLES


def other_tails(facts, share, seed, *, evenly=False):
    """Each gets the tail of another fact of its relation; `evenly`, any of its distinct tails."""
    rng = np.random.default_rng(seed)
    pool = (facts.unique(["relation", "tail"], maintain_order=True) if evenly else facts).group_by(
        "relation", maintain_order=True
    )
    tails = dict(pool.agg("tail").rows())
    return _changed(facts, share, rng, lambda h, r, _: (h, r, _any(tails[r], rng)))


def bystanders(facts, share, seed):
    """Each gets a tail that is linked to the right one, as if both stood in one sentence."""
    rng = np.random.default_rng(seed)
    links = pl.concat([facts["head", "tail"], facts.select(head="tail", tail="head")])
    near = dict(links.group_by("head", maintain_order=True).agg("tail").rows())
    return _changed(facts, share, rng, lambda h, r, t: (h, r, _any(near[t], rng)))


def conflated(facts, share, seed):
    """Two heads are taken for one: three facts of another head of the same relation are added."""
    rng, added = np.random.default_rng(seed), set()
    heads = dict(facts.group_by("relation", maintain_order=True).agg("head").rows())
    about = facts.rows_by_key("head")
    for head, relation, _ in facts.sample(int(share * facts.height / 3), seed=seed).rows():
        others = about[_any(heads[relation], rng)]
        added |= {(head, *_any(others, rng)) for _ in range(3)}
    return with_false(facts, _frame(sorted(added)))


def with_false(facts, false):
    false = false.join(facts, on=ROLES, how="anti", maintain_order="left")
    return pl.concat([facts, false]), false


def changed_cells(rows, columns, count, seed):
    """A table whose first column is its key, with cells set to another row's different value."""
    rng, cells, wrong = np.random.default_rng(seed), rows.to_dict(as_series=False), []
    for place in rng.choice(rows.height * len(columns), count, replace=False).tolist():
        row, name = place // len(columns), columns[place % len(columns)]
        cells[name][row] = _any(rows[name].filter(rows[name] != rows[row, name]), rng)
        wrong.append((rows[row, 0], name, cells[name][row]))
    return pl.DataFrame(cells), _frame(wrong)


def _changed(facts, share, rng, change):
    rows, wrong = facts.rows(), []
    taken = set(rows)
    for place in rng.permutation(len(rows)):
        if len(wrong) == round(share * len(rows)):
            break
        if (new := change(*rows[place])) not in taken and new[0] != new[2]:
            rows[place] = new
            taken.add(new)
            wrong.append(new)
    return _frame(rows), _frame(wrong)


def _any(items, rng):
    return items[int(rng.integers(len(items)))]


def _frame(rows):
    return pl.DataFrame(rows, dict.fromkeys(ROLES, pl.String), orient="row")
