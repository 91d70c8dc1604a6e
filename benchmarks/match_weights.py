"""Fit the trees that `kenner duplicates` ships with, on graphs in which duplicates are planted.

Run `python benchmarks/match_weights.py DATA` after a change to the features.
CoDEx, Hetionet, GraphRAG's and LightRAG's files play no part, and only a third of ReVerb45K does.
"""

import gzip
import json
import random
import re
import string
import sys
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

import lightgbm
import numpy as np
import planted_duplicates as planted
import polars as pl

import kenner
from kenner.curation.matching import scoring
from kenner.curation.matching.candidates import candidates
from kenner.curation.matching.features import features
from kenner.curation.matching.profiles import Profiles
from kenner.curation.matching.variations import Variation
from kenner.graph.facts import distinct, pair_keys
from kenner.graph.names import Names

WAYS = (*planted.PLAIN_SLIPS, planted.otherwise_varied, planted.otherwise_varied)
RISING = (
    "description names_the_other shared_rarity types peers peer_lift bridged peer_lead agreement "
    "foreign_echoes rare_values fields_same fields_near roles likeness oddity"
)
FALLING = (
    "conflicts linked fewest_closer most_closer fields_differing share_differing longer_rivals "
    "shorter_rivals other_rivals same_contrast own_uses_fewest name_uses slips "
    "both_attested measures_differing own_echoes"
)
NEGATIVES_KEPT = 2500  # of each variation in each graph; the others are made up for by weights
TRUE_PAIRS = 2500  # a graph with more counts for no more than one with so many


def training_graphs(data):
    """Each is a graph and the (pairs, 2) in it that are one thing."""
    for seed, (name, graph) in enumerate(clean_graphs(data)):
        size = len(graph.entities)
        for turn in range(1 + (size < 16_000) + 2 * (size < 4000)):
            own = 100 * seed + turn
            plain = graph if turn % 2 == 0 else undescribed(graph)
            share = min(0.08, 900 / size)
            doubled, pairs = planted.split(
                plain, share, own, ways=WAYS, fewest=2 + 2 * (turn % 2), varied=True
            )
            doubled, _ = planted.with_namesakes(doubled, len(pairs) // 2, own, spared=pairs.ravel())
            yield f"{name}-{turn}", (doubled, pairs)
    for seed in range(6):
        yield f"records-{seed}", records(seed, 2500)
    for seed in range(6, 18):
        yield f"records-{seed}", records(seed, 100)
    for files in (["msnbc", "aquaint"], ["wned_wiki"], ["news100_de"]):
        paths = [data / f"text/entity_linking/{name}.jsonl.gz" for name in files]
        for seed in range(3):
            graph, pairs = mentions(paths, seed)
            yield f"{files[0]}-{seed}", (graph if seed else undescribed(graph), pairs)
    graph, pairs, is_set_aside = reverb(data)
    yield "reverb45k", (graph, pairs, is_set_aside)


def reverb(data):
    """The graph, its true pairs, and the third of its entities that is set aside for training."""
    folder = data / "cleaning/reverb45k"
    graph = kenner.read(folder / "facts.tsv.gz")
    gold = pl.read_csv(folder / "clusters.tsv.gz", separator="\t", quote_char=None)
    gold = gold.with_columns(entity=graph.entities.numbers(gold["id"]))
    clusters = np.zeros(len(graph.entities), int)
    clusters[gold["entity"]] = gold["cluster"]
    return graph, pairs_within(gold, "cluster"), clusters % 3 == 0


def pairs_within(rows, group):
    rows = rows.filter(pl.col("entity") >= 0).select("entity", group)
    pairs = rows.join(rows, on=group).filter(pl.col("entity") < pl.col("entity_right"))
    return pairs.drop(group).to_numpy()


def clean_graphs(data):
    def read(name):
        return kenner.read(data / "graphs" / name)

    def release(name):
        folder = data / "releases" / name
        return kenner.read(folder / "before.tsv.gz", entities=folder / "entities.tsv.gz")

    freebase, films = read("fb15k-237"), pl.read_ndjson(data / "text/metaqa/kb.jsonl.gz")
    yield "fb15k-237", freebase
    yield "fb15k-237-thinned", thinned(freebase, 0.15)
    yield "wn18rr", spoken(read("wn18rr"))
    yield "dbpedia50", spoken(read("dbpedia50"))
    yield "icews14", kenner.read(read("icews14").to_frame().drop("time").unique())
    yield "metaqa", kenner.read(films.filter(pl.col("relation") != "has_tags"))
    folder = data / "cleaning/dbp15k-zh-en"
    yield "dbpedia", kenner.read(folder / "right.tsv.gz", entities=folder / "right_entities.tsv.gz")
    yield "cell-ontology", release("cell-ontology")
    yield "hpo", release("hpo")
    yield "attack", release("attack")
    yield "air-routes", kenner.read(data / "wild/air-routes")
    yield "ddb14", with_symbols(read("ddb14"))
    yield "wk-25", with_symbols(read("wk-25"))
    yield "umls", spoken(read("umls"))
    yield "countries", spoken(read("countries-s1"))
    yield "people", planted.people(6000, 1000)
    # A term and a narrower one are two things even where no fact says so.
    yield "hpo-thinned", undescribed(thinned(release("hpo"), 0.5))


def spoken(graph):
    return planted.relabelled(graph, graph.entities.shown.str.replace_all("_", " "))


def undescribed(graph):
    table = graph.entities.table.with_columns(description=pl.lit(None, pl.String))
    return replace(graph, entities=Names("entity", table))


def thinned(graph, share):
    kept = np.random.default_rng(0).random(len(graph.facts)) < share
    return replace(graph, facts=distinct(graph.facts[kept]), valid=graph.facts[:0])


def with_symbols(graph):
    """Labelled like genes or parts: in families, whose members often have a neighbour in common."""
    rng, labels = random.Random(0), {}
    around, size = Profiles(graph).neighbours, len(graph.entities)
    words = iter(planted.invented_words(size, np.random.default_rng(0), (3, 5)))
    taken = set()
    for entity in rng.sample(range(size), size):
        stem = "".join(rng.choices(string.ascii_uppercase, range(30, 4, -1), k=rng.randint(3, 5)))
        family = [entity]
        for _ in range(int(rng.paretovariate(1.2)) % 12):
            near = around[[entity]].indices
            second = around[[rng.choice(near)]].indices if len(near) else [entity]
            family.append(rng.choice(second) if rng.random() < 0.5 else rng.randrange(size))
        for member in family:
            ending = rng.choice(["", "#", "#", "@", "#@", "@#", "##"])
            ending = re.sub("#", lambda _: rng.choice("1112234567"), ending)
            symbol = stem + ending.replace("@", rng.choice("AABBCDLPR"))
            if member not in labels and symbol not in taken:
                labels[member] = symbol
                taken.add(symbol)
    return planted.relabelled(graph, [labels.get(i) or next(words) for i in range(size)])


def mentions(paths, seed):
    """A graph as an extractor would make it: a node for each spelling, linked to those near it.

    Some mentions are written in another way, and some get the wrong type.
    """
    rng = random.Random(seed)
    titles, sentences, facts = defaultdict(Counter), defaultdict(list), set()
    for path in paths:
        for document in map(json.loads, gzip.decompress(path.read_bytes()).splitlines()):
            text, marked = document["text"], [m for m in document["mentions"] if m["title"]]
            for mention in marked:
                name = " ".join(mention["mention"].split())
                ways = [f"The {name}", f"Mr. {name}", f"{name}s", rng.choice(WAYS)(name, rng)]
                mention["mention"] = (rng.random() < 0.12 and rng.choice(ways)) or name
            for i, mention in enumerate(marked):
                name, start = " ".join(mention["mention"].split()), mention["start"]
                titles[name][mention["title"]] += 1
                sentences[name].append(text[max(start - 60, 0) : mention["end"] + 60])
                near = (m for m in marked[i + 1 : i + 4] if m["start"] - start < 250)
                facts |= {(name, "related_to", " ".join(m["mention"].split())) for m in near}
    entities = pl.DataFrame(
        {"id": [*titles], "description": [" ".join(s[:3]) for s in sentences.values()]}
    )
    meant = [own.most_common(1)[0][0] for own in titles.values()]
    kinds = (max(len(title) % 5, 2) if rng.random() < 0.7 else rng.randint(2, 4) for title in meant)
    entities = entities.with_columns(type=pl.Series([f"type {kind}" for kind in kinds]))
    graph = kenner.read(sorted(fact for fact in facts if fact[0] != fact[2]), entities=entities)
    numbers = graph.entities.numbers(entities["id"])
    return graph, pairs_within(pl.DataFrame({"entity": numbers, "title": meant}), "title")


def records(seed, size):
    """A table of customers, some entered twice, and one of their orders, a few booked twice.

    Relatives share a surname and an address, and some have nearly one given name. Some columns
    differ in every row.
    """
    rng, draws = random.Random(seed), np.random.default_rng(seed)
    given, family, towns, streets = (
        planted.invented_words(n, draws, (2, 3)).to_list() for n in (200, 900, 60, 400)
    )

    def pick(words):
        return words[int(len(words) * rng.random() ** 2)]

    def day(years):
        return str(np.datetime64("2020-01-01") - rng.randrange(365 * years))

    def email(name):
        own, *_, last = name.split() * 2
        start = rng.choice([f"{own}.{last}", f"{own}.{last}", own, own[:3], own[0] + last])
        return f"{start}{rng.choice(['', rng.randrange(99)])}@example.org"

    def entered_again(row):
        slips, gaps = rng.choice([0, 0.1, 0.25]), rng.choice([0, 0.2])
        other = rng.choice(customers)
        again = {}
        for field, value in row.items():
            if rng.random() < slips:
                i = rng.randrange(len(value))
                slip = (
                    planted.misspelt(value, rng) or value[:i] + rng.choice("123") + value[i + 1 :]
                )
                value = rng.choice([slip, slip, other.get(field)])
            again[field] = None if rng.random() < gaps else value
        return again

    fields = rng.sample(["born", "town", "street", "phone", "email", "job"], rng.randint(3, 6))
    customers, home, own, born = [], {}, "", ""
    for _ in range(size):
        is_relative = home and rng.random() < 0.25
        near = rng.choice([f"{own}a", f"{own}le", f"{own[:-1]}y", f"{own[:2]}a{own[3:]}"])
        own = near if is_relative and near != own and rng.random() < 0.2 else pick(given)
        born = born if is_relative and rng.random() < 0.08 else day(60)
        if not is_relative:
            street = f"{rng.randint(1, 99)} {pick(streets)} Road"
            home = {
                "family": pick(family),
                "town": pick(towns),
                "street": street,
                "phone": f"0{rng.randrange(10**8)}-1",
            }
        name = f"{own} {home['family']}"
        row = home | {"born": born, "email": email(name), "job": pick(given[:20])}
        customers.append({"name": name} | {field: row[field] for field in fields})
    orders = [
        {f"ship_{field}": value for field, value in pick(customers).items()}
        | {"ordered": day(2), "carrier": pick(towns[:3]), "amount": f"{rng.randrange(10**4)}.5"}
        for _ in range(size)
    ]
    rows, pairs = customers + orders, []
    for i in rng.sample(range(size), size // 10):
        name = rows[i]["name"]
        row = rows[i] | ({"email": email(name)} if "email" in fields and rng.random() < 0.2 else {})
        pairs.append((i, len(rows)))
        varied = rng.choice([name, rng.choice(WAYS)(name, rng)])
        rows.append(entered_again(row) | {"name": varied or name})
    for i in rng.sample(range(size, 2 * size), size // 50):
        pairs.append((i, len(rows)))
        rows.append(rows[i])
    table = (
        pl.DataFrame(rows, infer_schema_length=None).rename({"name": "label"}).with_row_index("row")
    )
    table = table.with_columns(
        id=pl.format("row:{}", "row"), label=pl.col("label") if seed % 3 else None
    )
    stamps = {
        f"stamp_{i}": [f"{rng.getrandbits(48):x}z" for _ in rows] for i in range(seed // 2 % 3)
    }
    table = table.with_columns(**{name: pl.Series(own) for name, own in stamps.items()})
    graph = kenner.read([("a", "r", "b")], entities=table.drop("row"))
    return graph, graph.entities.numbers(table["id"])[np.array(pairs)]


def examples(graph, pairs, is_usable=None):
    """The features of the graph's candidates, with their truth, prior and weight."""
    profiles = Profiles(graph)
    found = candidates(profiles, np.empty((0, 2), np.int32))
    found = found.filter(pl.col("variation") != Variation.CONTRAST)
    ends = np.sort(found.select("short", "long").to_numpy(), axis=1)
    truth = np.isin(pair_keys(*ends.T), pair_keys(*np.sort(pairs, axis=1).T))
    rows = features(profiles, found).with_columns(truth=truth)
    if is_usable is not None:  # each pair goes with its short name
        rows = rows.filter(is_usable[found["short"]])
    variations, truth = rows["variation"].cast(int).to_numpy(), rows["truth"].to_numpy()
    chance = np.where(truth, 1, NEGATIVES_KEPT / np.bincount(variations)[variations]).clip(max=1)
    rows = rows.with_columns(
        prior=scoring.priors(variations, truth)[variations],
        weight=min(1, TRUE_PAIRS / truth.sum()) / chance,
    )
    return rows.filter(np.random.default_rng(0).random(len(truth)) < chance)


def write_trees(parts):
    rows = pl.concat(parts)
    # How many of the two are described is weighed anew in each graph.
    table = rows.drop("truth", "prior", "weight", "descriptions")
    signs = dict.fromkeys(RISING.split(), 1) | dict.fromkeys(FALLING.split(), -1)
    settings = {
        "objective": "binary",
        "learning_rate": 0.12,
        "num_leaves": 20,
        "min_sum_hessian_in_leaf": 4,
        "lambda_l2": 10,
        "max_bin": 63,
        "feature_fraction": 0.6,
        "monotone_constraints": [signs.get(name, 0) for name in table.columns],
        "min_data_per_group": 20,
        "deterministic": True,
        "verbose": -1,
    }
    examples = lightgbm.Dataset(
        table.to_numpy(),
        rows["truth"].to_numpy(),
        weight=rows["weight"].to_numpy(),
        init_score=rows["prior"].to_numpy(),
        feature_name=table.columns,
        categorical_feature=["variation"],
    )
    text = lightgbm.train(settings, examples, 280).model_to_string()
    # Prediction needs neither the counts nor more than a few digits.
    unneeded = r"^(tree_sizes|split_gain|leaf_weight|leaf_count|internal_\w+)=.*\n"
    text = re.sub(unneeded, "", text.partition("\nfeature_importances")[0], flags=re.MULTILINE)
    text = re.sub(r"\d\.\d{9,}(?![\de])", lambda number: f"{float(number[0]):.6g}", text)
    scoring.TREES.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    write_trees([examples(*case) for _, case in training_graphs(Path(sys.argv[1]))])
