"""Graphs of any size whose missing facts are known.

Entities have types, and are answers with a popularity that follows a power law. Most relations
are noise between two types. Besides those there are:

- Rules. `rule_N` follows from two or three `part_` relations, and is stored nine times in ten.
- A latent pattern. Members `follow` others, mostly of their own large, unnamed community. One in
  400 `backs` a cause: four times in five, that of the community. Its test facts are about members
  with no backer within two `follows`, so no path of three steps or fewer gives the answer away.
"""

import argparse
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

ENTITIES, FACTS, RELATIONS = 2_575_340, 24_862_972, 599  # at size 1
TYPES, RULES, TESTS = 30, 40, 1000
STORED, FOLLOWS, LOYAL, BACKERS, FAITHFUL = 0.9, 8, 0.9, 1 / 400, 0.8


class Planted(NamedTuple):
    facts: pl.DataFrame
    rule_tests: pl.DataFrame  # all that the rules imply and the graph lacks, shuffled
    latent_tests: pl.DataFrame
    latent_ceiling: dict[str, float]  # for a model that knows every member's community


def generate(size: float, seed: int = 0) -> Planted:
    rng, n_entities = np.random.default_rng(seed), round(size * ENTITIES)
    shares = np.arange(1, TYPES + 1) ** -1.0
    # Shuffled, so that an entity's name says nothing about it.
    ends = (np.cumsum(shares) / shares.sum() * n_entities).astype(int)[:-1]
    types = np.split(rng.permutation(n_entities).astype(np.int32), ends)
    causes, types[-1] = np.split(types[-1], [max(5, round(50 * size**0.5))])

    stored, latent_tests, ceiling = _latent(types[0], causes, rng)
    implied = []
    for number in range(RULES):
        parts, name, facts = _rule(number, types, rng)
        kept = rng.random(len(facts)) < STORED
        stored |= {**parts, name: facts[kept]}
        implied.append(_frame(name, facts[~kept]))
    planted = pl.concat(_frame(name, pairs) for name, pairs in stored.items()).unique()
    count = round(size * FACTS) - planted.height
    noise = _noise(types, RELATIONS - len(stored), count, rng)
    return Planted(
        _named(
            pl.concat([planted, noise]).sort(pl.all()).sample(fraction=1, shuffle=True, seed=seed)
        ),
        _named(pl.concat(implied).sample(fraction=1, shuffle=True, seed=seed)),
        _named(_frame("backs", latent_tests)),
        ceiling,
    )


def _popular(entities, count, rng):
    """The chance of the k-th is about k to the power of -0.8."""
    return entities[(len(entities) * rng.random(count) ** 5).astype(np.int32)]


def _latent(members, causes, rng):
    n, communities = len(members), len(causes)
    own = np.repeat(np.arange(n), FOLLOWS)  # member i is in community i % communities
    mate = own % communities + communities * rng.integers(n // communities, size=len(own))
    other = np.where(rng.random(len(own)) < LOYAL, mate, rng.integers(n, size=len(own)))
    usual = np.arange(n) % communities
    cause = np.where(rng.random(n) < FAITHFUL, usual, rng.integers(communities, size=n))
    backs = np.column_stack([members, causes[cause]])
    near = np.arange(n) < max(BACKERS * n, 3 * communities)
    stored = {"follows": members[np.column_stack([own, other])], "backs": backs[near]}
    for _ in range(2):
        reached = np.concatenate([own[near[other]], other[near[own]]])
        near[reached] = True
    asked = rng.permutation(np.flatnonzero(~near))[:TESTS]
    right, others = (cause == usual)[asked].mean(), np.arange(2, communities + 1)
    ceiling = {
        "mrr": right + (1 - right) * (1 / others).mean(),
        "hits@10": right + (1 - right) * (others <= 10).mean(),
    }
    return stored, backs[asked], ceiling


def _rule(number, types, rng):
    """Each part leads from an entity to one other, of a smaller type or a less common one."""
    kinds = np.sort(rng.choice(np.arange(1, TYPES), 3 + (number % 4 == 0), replace=False))
    start = rng.permutation(types[kinds[0]])[: len(types[0]) // 12]
    parts, at = {}, start
    for place, kind in enumerate(kinds[1:]):
        sources, which = np.unique(at, return_inverse=True)
        targets = _popular(types[kind], len(sources), rng)
        parts[f"part_{number}_{place}"], at = np.column_stack([sources, targets]), targets[which]
    return parts, f"rule_{number}", np.column_stack([start, at])


def _noise(types, n_relations, count, rng):
    """Exactly `count` facts, among them one about every entity."""
    everyone = np.concatenate(types)
    first = [np.column_stack([own, _popular(everyone[::-1], len(own), rng)]) for own in types]
    anchors = pl.concat(_frame(f"noise_{n}", pairs) for n, pairs in enumerate(first))
    shares, parts = np.arange(1, n_relations - TYPES + 1) ** -0.9, []
    by_size = np.array([len(own) for own in types]) / len(everyone)
    for number, share in enumerate(shares / shares.sum(), TYPES):
        heads, tails = (types[kind] for kind in rng.choice(TYPES, 2, p=by_size))
        drawn = int(1.15 * share * count) + 3
        active = heads[(len(heads) * rng.random(drawn) ** 1.5).astype(np.int32)]
        pairs = np.column_stack([active, _popular(tails, drawn, rng)])
        parts.append(_frame(f"noise_{number}", pairs).unique(maintain_order=True))
    return pl.concat([anchors, pl.concat(parts).sample(count - anchors.height, seed=0)])


def _frame(relation, pairs):
    frame = pl.DataFrame(pairs.astype(np.int32), ["head", "tail"], orient="row")
    return frame.select("head", pl.lit(relation, pl.Categorical).alias("relation"), "tail")


def _named(facts):
    return facts.with_columns(
        pl.col("relation").cast(pl.String),
        *(pl.format("Q{}", end).alias(end) for end in ("head", "tail")),
    )


def write(size: float, folder: Path) -> None:
    planted = generate(size)
    folder.mkdir(parents=True, exist_ok=True)
    for name in ("facts", "rule_tests", "latent_tests"):
        getattr(planted, name).write_parquet(folder / f"{name}.parquet")
    pl.DataFrame([planted.latent_ceiling]).write_csv(folder / "latent_ceiling.csv")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("size", type=float, help=f"1 gives {FACTS:,} facts")
    parser.add_argument("folder", type=Path)
    write(**vars(parser.parse_args()))
