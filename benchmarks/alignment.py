"""Matching two graphs: DBP15K, pairs made from other graphs, and the weights that ship."""

import functools
import sys
import time
from pathlib import Path

import numpy as np
import polars as pl
from graph_pairs import Telling, people, told_twice
from harness import command, table

import kenner
from kenner.curation.alignment import aligner, refitting
from kenner.curation.alignment.sides import sides_of
from kenner.curation.alignment.texts import Texts
from kenner.curation.matching.pairs import among, no_pairs
from kenner.io.weights import read_weights, write_weights

MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
TRAINING = (
    ("graphs/fb15k-237", Telling(valued=False, size=2000, facts=0.5, namesakes=0)),
    (
        "graphs/fb15k-237",
        Telling(entities=0.55, by_region=True, facts=0.3, reworded=0.1, renamed=0, namesakes=0.01),
    ),
    ("graphs/fb15k-237", Telling(named=False, examples=0.1, facts=0.6, size=1500)),
    ("graphs/dbpedia50", Telling(entities=0.7, facts=0.8, renamed=0.2, namesakes=0, size=4000)),
    (
        "graphs/dbpedia50",
        Telling(entities=0.2, reworded=0.2, renamed=0.02, namesakes=0.003, size=8000),
    ),
    ("graphs/dbpedia50", Telling(entities=0.9, facts=0.2, reworded=0.7, renamed=0, namesakes=0)),
    ("graphs/wn18rr", Telling(described=True, entities=0.7)),
    ("graphs/wn18rr", Telling(entities=0.6, reworded=0.1, renamed=0.02, size=4000)),
    ("graphs/wn18rr", Telling(named=False, entities=0.95, facts=0.9, examples=0.1)),
    ("graphs/wk-25", Telling(named=False, entities=0.9, facts=0.8, examples=0.2)),
    ("releases/attack", Telling(described=True, entities=0.4, renamed=0.3, facts=0.5)),
    ("releases/cell-ontology", Telling(entities=0.7, reworded=0.3, facts=0.6, namesakes=0)),
    (
        "releases/cell-ontology",
        Telling(entities=0.52, by_region=True, reworded=0.2, namesakes=0.005),
    ),
    ("wild/air-routes", Telling(entities=0.6, facts=0.5, renamed=0.6, size=1000)),
    ("wild/air-routes", Telling(entities=0.6, facts=0.8, renamed=0.3, size=100)),
    ("graphs/dbpedia50", Telling(entities=0.7, facts=0.5, renamed=0, size=100)),
    ("graphs/fb15k-237", Telling(valued=False, size=2000, facts=0.35, renamed=0.8)),
    ("graphs/dbpedia50", Telling(entities=0.95, facts=0.8, renamed=0.6, size=4000)),
    ("people", Telling(entities=0.6, facts=0.95)),
    (
        "graphs/wn18rr",
        Telling(entities=0.65, facts=1, reworded=0, renamed=0, namesakes=0, size=1000),
    ),
    (
        "releases/cell-ontology",
        Telling(entities=0.7, facts=1, reworded=0, renamed=0, namesakes=0, size=500),
    ),
    ("releases/cell-ontology", Telling(entities=0.5, by_region=True, namesakes=0.003)),
    ("graphs/wn18rr", Telling(entities=0.5, by_region=True, namesakes=0)),
    ("people", Telling(entities=0.3, facts=0.5)),
    ("people", Telling(entities=0.7, facts=0.9, named=False, size=500)),
    *[("people", Telling(entities=0.75, facts=1.0, namesakes=0.08, renamed=0.02, size=20))] * 12,
    *[
        (
            "graphs/dbpedia50",
            Telling(entities=0.7, facts=0.9, reworded=0.2, renamed=0.01, namesakes=0, size=12),
        )
    ]
    * 12,
)
# These graphs play no part in the weights.
TESTS = {
    "most in common": ("graphs/codex-s", Telling()),
    "a third in common": ("graphs/hetionet-core", Telling(entities=0.33, size=6000)),
    "nothing in common": ("graphs/codex-s", Telling(entities=0.5, by_region=True, namesakes=0.01)),
    "look-alike names, nothing in common": (
        "releases/schemaorg",
        Telling(entities=0.5, by_region=True, namesakes=0.01),
    ),
    "no names, 20 examples": (
        "graphs/codex-s",
        Telling(named=False, valued=False, entities=0.9, facts=0.8, examples=0.012),
    ),
    "no names, sparse": (
        "graphs/wd-singer",
        Telling(named=False, entities=0.9, facts=0.8, examples=0.1),
    ),
}


@functools.cache
def _read(folder: Path):
    if folder.name == "people":
        return people(2000, seed=0)
    if (folder / "before.tsv.gz").exists():
        return kenner.read(folder / "before.tsv.gz", entities=folder / "entities.tsv.gz")
    return kenner.read(folder)


def _task(data, graph, telling, seed):
    left, right, links = told_twice(_read(data / graph), telling, seed)
    given = np.random.default_rng(seed).permutation(links)[: int(telling.examples * len(links))]
    sides = sides_of(left, right)
    return sides, Texts(*sides, None), aligner.Examples(given, no_pairs()), links


def _figures(last, examples, links):
    asked = ~among(last.pairs, examples.same)
    chance, true = last.chance[asked], among(last.pairs[asked], links)
    wanted = len(links) - len(examples.same)
    row = {"links": wanted, "found": float(true[chance >= 0.5].sum() / max(wanted, 1))}
    for low, high in ((0.9, 1.1), (0.5, 0.9)):
        kept = (chance >= low) & (chance < high)
        counts = kept.sum(), chance[kept].sum(), true[kept].sum()
        row[f"from {low}: rows; expected; right"] = "; ".join(f"{one:,.0f}" for one in counts)
    return row


def made_pairs(bench):
    def row(name):
        sides, texts, examples, links = _task(bench.graphs.parent, *TESTS[name], seed=1)
        last = aligner.last_round(sides, texts, examples)
        return {"pair": name} | _figures(last, examples, links)

    table("Aligning pairs made from one graph", map(row, TESTS))


def dbp15k(bench):
    def row(pair, *flags):
        folder = bench.graphs.parent / "cleaning" / f"dbp15k-{pair}"
        sides = [folder / f"{side}.tsv.gz" for side in ("left", "right")]
        for side in ("left", "right"):
            flags += (f"--{side}-entities", folder / f"{side}_entities.tsv.gz")
        run = command("align", *sides, *flags)
        links = pl.read_csv(folder / "links.tsv.gz", separator="\t")
        links = links.with_columns(rest=np.random.default_rng(0).random(links.height) >= 0.3)
        found = pl.DataFrame(run.lines).with_columns(
            is_link=pl.struct(left="entity", right="other").is_in(
                links.select(pl.struct("left", "right")).to_series().implode()
            )
        )
        hits = pl.col("left").is_in(found.filter("is_link")["entity"].implode())
        # A pair of two entities that have no listed partner may be right or wrong.
        judged = found.filter(
            pl.col("entity").is_in(links["left"].implode())
            | pl.col("other").is_in(links["right"].implode())
        )
        return {
            "pair": pair,
            "encoder": "--encoder" in flags,
            "hits@1": links.select(hits.mean()).item(),
            "on the other 70%": links.filter("rest").select(hits.mean()).item(),
            "mean probability": judged["probability"].mean(),
            "right": judged["is_link"].mean(),
            "CPU s": run.cpu_seconds,
            "GB": run.gigabytes,
        }

    runs = ("fr-en",), ("zh-en",), ("zh-en", "--encoder", MULTILINGUAL)
    table("DBP15K, with no examples", (row(*one) for one in runs))


def alignment_scale(bench):
    def row(count):
        rng = np.random.default_rng(0)
        words = pl.Series(["".join(one) for one in rng.choice([*"aeioubdgklmnprst"], (50_000, 6))])
        first, second = (words[rng.zipf(1.2, count) % len(words)] for _ in range(2))
        heads, tails = (
            rng.integers(count, size=4 * count),
            (count * rng.random(4 * count) ** 3).astype(int),
        )
        facts = pl.DataFrame({"head": heads, "relation": tails % 20, "tail": tails}).cast(str)
        names = pl.DataFrame(
            {"id": pl.int_range(count, eager=True).cast(str), "label": first + " " + second}
        )
        left, right, links = told_twice(kenner.read(facts, entities=names), Telling(size=count), 0)
        began = time.process_time()
        found = kenner.align(left, right, min_probability=0.5)
        seconds = time.process_time() - began
        pairs = np.column_stack(
            [left.entities.numbers(found["entity"]), right.entities.numbers(found["other"])]
        )
        true = among(pairs, links)
        return {
            "entities": count,
            "CPU s": seconds,
            "right": true.mean(),
            "found": true.sum() / len(links),
        }

    table("Aligning generated graphs", map(row, (10_000, 100_000)))


def rebuild_weights(data: Path, passes: int):
    """Each pass fits the weights to the true links, in the rounds that the last weights lead to.

    No pair here has an encoder. Its four weights are round figures, set on 30% of DBP15K's links.
    """
    tasks = [_task(data, *one, seed) for seed, one in enumerate(TRAINING)]
    weights = read_weights(aligner.WEIGHTS_FILE)
    for _ in range(passes):
        columns, truth, counts = [], [], []
        for sides, texts, examples, links in tasks:
            matching, states = aligner.Aligner(sides, texts, examples, weights), []
            while len(states) < 8 and not (states and states[-1].is_last):
                states.append(matching.next_round())
            for state, share in ((states[0], 0.15), (states[1], 0.15), (states[-1], 0.7)):
                true = among(state.pairs, links)
                rows, stands_for = refitting.sample(
                    refitting.scores(state.features, weights), true, 3000
                )
                asked = ~np.isin(state.pairs[rows, 0], examples.same[:, 0])
                columns.append(
                    np.column_stack([state.features[name][rows[asked]] for name in weights])
                )
                truth.append(true[rows[asked]])
                counts.append(share * stands_for[asked] * 1000 / (len(links) + 100))
            print(*_figures(states[-1], examples, links).values(), len(states), sep=" | ")
        fitted = refitting.fitted(*map(np.concatenate, (columns, truth, counts)), weights, 0.5)
        weights = {name: round(weight, 2) for name, weight in fitted.items()}
    write_weights(aligner.WEIGHTS_FILE, weights)


PARTS = (dbp15k, made_pairs, alignment_scale)

if __name__ == "__main__":
    rebuild_weights(Path(sys.argv[1]), int(sys.argv[2]))
