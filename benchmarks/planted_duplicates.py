"""Graphs with known duplicates: entities split in two, namesakes, and generated records."""

import random
import string
from dataclasses import replace

import numpy as np
import polars as pl

from kenner.graph.facts import distinct
from kenner.graph.graph import Graph
from kenner.graph.names import Names
from kenner.graph.tables import NAME_SCHEMA


def misspelt(label, rng):
    """A letter is dropped, doubled, added, replaced, or swapped with the next."""
    places = [i for i, letter in enumerate(label) if letter.isalpha()]
    if len(label) < 3 or not places:
        return None
    i = rng.choice(places[1:] if len(places) > 1 and rng.random() < 0.7 else places)
    in_case = label[i].isupper() and rng.random() < 0.5
    letter = rng.choice(string.ascii_uppercase if in_case else string.ascii_lowercase)
    start, own, rest = label[:i], label[i], label[i + 1 :]
    swapped = rest[:1] + own + rest[1:]
    return start + rng.choice([rest, own * 2 + rest, letter + own + rest, letter + rest, swapped])


def shortened(label, rng):
    """An initial, a word less, or the end cut off."""
    words = label.split()
    cut = label[
        : max(3, rng.randint(len(label) * 3 // 5, max(len(label) - 2, len(label) * 3 // 5)))
    ]
    if len(words) == 1:
        return cut
    initialled = [f"{words[0][0]}.", *words[1:]]
    return " ".join(rng.choice([initialled, initialled, words[1:], words[:-1], cut.split()]))


def reordered(label, rng):
    *first, last = words = label.split()
    ways = [[f"{last},", *first], [*words[1:], words[0]], words[::-1]]
    return " ".join(rng.choice(ways)) if first else None


def otherwise_varied(label, rng):
    """The further ways in which people and extractors write one name."""
    words = label.split()
    i = rng.randrange(len(words))
    ways = [
        label,
        label,
        rng.choice([label.lower(), label.upper(), label.replace(" ", "-"), f"The {label}"]),
        label[:-1] if label.endswith("s") else f"{label}s",
        rng.choice([f"Dr. {label}", f"{label} Inc.", f"{label} Company"]),
        misspelt(misspelt(label, rng) or label, rng),
        " ".join([*words[:i], words[i][: rng.randint(3, 4)] + ".", *words[i + 1 :]]),
        " ".join([*words[:i], words[i][:3] + words[i][3:][-1:], *words[i + 1 :]]),
    ]
    if len(words) > 1:
        initials = [f"{word[0]}." for word in words]
        ways += [words[-1], words[-1], words[0], " ".join([*initials[:-1], words[-1]])]
        ways += [" ".join([*words[:-1], initials[-1]]), " ".join(words[:i] + words[i + 1 :])]
    if len(words) > 2:
        ways += ["".join(word[0] for word in words if word not in ("of", "the")).upper()] * 2
    return rng.choice(ways)


PLAIN_SLIPS = (misspelt, shortened, reordered)


def split(graph, share, seed, *, ways=PLAIN_SLIPS, fewest=4, varied=False, described=False):
    """The graph with a share of its entities split in two, and the (pairs, 2) of halves.

    Each has at least `fewest` facts, which are dealt out at random. The new half has the types, and
    the description if `described`. If `varied`, each pair has its own overlap of facts and texts.
    """
    rng, draws = random.Random(seed), np.random.default_rng(seed)
    facts, size = graph.known, len(graph.entities)
    labels, texts = graph.entities.shown.to_list(), graph.entities.table["description"].to_list()
    eligible = np.flatnonzero(np.bincount(facts[:, ::2].ravel(), minlength=size) >= fewest)
    chosen, rows = [], []
    for entity in draws.permutation(eligible).tolist():
        label, text = labels[entity], texts[entity]
        tries = (rng.choice(ways)(label, rng) for _ in range(8))
        if not (variant := next((own for own in tries if own and (varied or own != label)), None)):
            continue
        if varied and text:
            words = text.split()
            retold = " ".join(word for word in words if rng.random() < 0.5)
            text = rng.choice([None, None, None, text, text, retold or None])
        chosen.append(entity)
        rows.append((f"half:{len(rows)}", variant, text if varied or described else None))
        if len(chosen) >= round(share * size):
            break
    twin = np.full(size, -1, np.int32)
    twin[chosen] = size + np.arange(len(chosen))
    moved, copied = np.full(size, 0.5), np.zeros(size)
    if varied:
        moved = draws.choice([0.5, 0.5, 0.5, 0.3, 0.15], size)
        copied = draws.choice([0, 0, 0, 0, 0, 0.2, 0.4, 0.7, 1], size)
    for end in (0, 2):
        own = facts[:, end]
        goes = (twin[own] >= 0) & (draws.random(len(facts)) < moved[own])
        twice = (twin[own] >= 0) & (draws.random(len(facts)) < copied[own])
        others = facts[goes | twice]
        others[:, end] = twin[others[:, end]]
        facts = np.concatenate([facts[~goes | twice], others])

    typed = graph.typed[twin[graph.typed[:, 0]] >= 0]
    attributes = graph.attributes.filter(twin[graph.attributes["entity"]] >= 0)
    typed[:, 0] = twin[typed[:, 0]]
    if varied:
        typed = typed[draws.random(len(typed)) < 0.85]
        mistyped = draws.random(len(typed)) < 0.03
        typed[mistyped, 1] = draws.integers(max(len(graph.types), 1), size=mistyped.sum())
        attributes = attributes.filter(draws.random(attributes.height) < 0.6)
    attributes = attributes.with_columns(entity=twin[attributes["entity"]])
    table = pl.concat([graph.entities.table, pl.DataFrame(rows, NAME_SCHEMA, orient="row")])
    doubled = replace(
        graph,
        entities=Names("entity", table),
        facts=distinct(facts),
        valid=facts[:0],
        typed=np.unique(np.concatenate([graph.typed, typed]), axis=0),
        attributes=pl.concat([graph.attributes, attributes]),
    )
    return doubled, np.column_stack([chosen, twin[chosen]])


def with_namesakes(graph, count, seed, *, spared=()):
    """The graph with so many entities given the label of another of their type, and those pairs."""
    draws, size = np.random.default_rng(seed), len(graph.entities)
    kinds = np.full(size, -1)
    kinds[graph.typed[:, 0]] = graph.typed[:, 1]
    free = draws.permutation(np.setdiff1d(graph.known[:, ::2], spared))
    pairs = free[np.argsort(kinds[free], kind="stable")][: len(free) // 2 * 2].reshape(-1, 2)
    pairs = draws.permutation(pairs[kinds[pairs[:, 0]] == kinds[pairs[:, 1]]])[:count]
    labels = graph.entities.shown.clone()
    return relabelled(graph, labels.scatter(pairs[:, 1], labels[pairs[:, 0]])), pairs


def relabelled(graph, labels):
    table = graph.entities.table.with_columns(label=pl.Series(labels, dtype=pl.String))
    return replace(graph, entities=Names("entity", table))


def invented_words(count, draws, syllables=(2, 4)):
    sounds = [a + b + c for a in "bdfghklmnprstvz" for b in "aeiou" for c in ("", "n", "r", "l")]
    parts = pl.Series(sounds)
    lengths = pl.Series(draws.integers(*syllables, size=count, endpoint=True))
    picked = [parts[draws.integers(len(sounds), size=count)] for _ in range(syllables[1])]
    words = pl.concat_str(
        pl.when(lengths > i).then(part).otherwise(pl.lit("")) for i, part in enumerate(picked)
    )
    return pl.select(words.str.to_titlecase()).to_series()


def skewed(limit, count, draws, power=2):
    """Numbers below `limit`, the low ones far the commonest."""
    return (limit * draws.random(count) ** power).astype(np.int32)


def people(size, seed):
    """People with common and rare names, in communities that share towns, firms and friends."""
    draws = np.random.default_rng(seed)
    n_towns, n_firms = size // 200, size // 20
    n_people = size - n_towns - n_firms
    given, family = invented_words(3000, draws, (2, 3)), invented_words(size // 4, draws, (2, 3))
    labels = given[skewed(3000, n_people, draws)] + " " + family[skewed(size // 4, n_people, draws)]
    labels = pl.concat([labels, invented_words(n_towns + n_firms, draws, (3, 4))])
    everyone = np.arange(n_people)

    def nearby(spread):
        return (everyone + draws.integers(-spread, spread, n_people)) % n_people

    tails = [
        n_people + everyone * n_towns // n_people,
        n_people + n_towns + nearby(100) * n_firms // n_people,
        *(nearby(100) for _ in range(3)),
    ]
    facts = [
        np.column_stack([everyone, np.full(n_people, min(i, 2)), own])
        for i, own in enumerate(tails)
    ]
    facts = np.concatenate(facts).astype(np.int32)
    ids = "e" + pl.int_range(size, eager=True).cast(pl.String)
    relations = pl.Series(["lives_in", "works_at", "knows"])
    return Graph(
        entities=Names("entity", _names(ids, labels)),
        relations=Names("relation", _names(relations, None)),
        facts=distinct(facts[facts[:, 0] != facts[:, 2]]),
    )


def _names(ids, labels):
    return pl.DataFrame({"id": ids, "label": labels, "description": None}).cast(NAME_SCHEMA)
