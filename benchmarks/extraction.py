"""Relation prototypes on FewRel, and `extract` on WebNLG."""

import time
import zlib
from unittest.mock import patch

import numpy as np
import polars as pl
from harness import ROLES, Bench, table
from linking import once, scores
from sentences import Unfitted

import kenner

WAYS, QUERIES, EPISODES = 5, 5, 5000
SHARES, RECALL = 6, 0.30


def fewrel_pairs(bench: Bench, part):
    """As a table of examples, with each entity at its first span."""
    rows = []
    for row in pl.read_ndjson(bench.text / "fewrel" / f"{part}.jsonl.gz").iter_rows(named=True):
        fields = {"text": " ".join(row["tokens"]), "relation": row["relation"]}
        for role in ("head", "tail"):
            start, end = row[role]["spans"][0]
            fields[role] = " ".join(row["tokens"][start:end])
            fields[f"{role}_start"] = sum(len(token) + 1 for token in row["tokens"][:start])
        rows.append(fields)
    return pl.DataFrame(rows)


def fewrel_relations(bench: Bench):
    return bench.text / "fewrel" / "relations.jsonl.gz"


def episodes(bench: Bench, extractor, examples):
    """5-way accuracy of the nearest prototype. Some columns add the descriptions."""
    from kenner.encoders.text import unit_vectors
    from kenner.language.relations.pairs import read_pairs, read_relations
    from kenner.language.relations.verbs import described

    pairs, network = read_pairs(examples), extractor.network
    relations = examples["relation"].unique().sort().to_list()
    texts = described(pairs, read_relations(fewrel_relations(bench)))
    meanings = network.description_vectors([texts[relation] for relation in relations])
    vectors, rng = network.vectors(pairs), np.random.default_rng(0)
    members = [np.flatnonzero(examples["relation"] == relation) for relation in relations]
    right = {}
    for _ in range(EPISODES):
        ways = rng.choice(len(relations), WAYS, replace=False)
        drawn = vectors[[rng.choice(members[way], 5 + QUERIES, replace=False) for way in ways]]
        queries, one, five = (
            drawn[:, 5:].reshape(-1, network.width),
            drawn[:, 0],
            drawn[:, :5].sum(1),
        )
        supports = {"zero-shot": meanings[ways], "1-shot": one, "5-shot": five}
        supports |= {
            "1-shot, described": one + meanings[ways],
            "5-shot, described": five + meanings[ways],
        }
        for name, sums in supports.items():
            answers = (queries @ unit_vectors(sums).T).argmax(1)
            right[name] = right.get(name, 0) + np.mean(answers == np.repeat(range(WAYS), QUERIES))
    return {name: float(total / EPISODES) for name, total in right.items()}


def fewrel(bench: Bench, name="fewrel", options=(), untrained=True):
    from kenner.language.relations.extractor import Extractor

    path, train = bench.work / f"{name}.extractor", fewrel_pairs(bench, "train_wiki_sample")
    given = [
        "--examples",
        bench.write("fewrel-train", train),
        "--relations",
        fewrel_relations(bench),
    ]
    _, seconds = once(bench, name, "fit-extractor", *given, "-o", path, *options)
    extractors = [(name, Extractor.load(path), seconds)]
    extractors += [("untrained", Extractor.untrained(), 0.0)] if untrained else []
    rows = (
        {"extractor": how, "set": part}
        | episodes(bench, extractor, fewrel_pairs(bench, part))
        | {"CPU s": cost}
        for how, extractor, cost in extractors
        for part in ("val_wiki", "val_pubmed")
    )
    table("FewRel, 5-way", rows)


def fewrel_deeper(bench: Bench):
    deeper = ["--encoder", "sentence-transformers/all-MiniLM-L12-v2"]
    fewrel(bench, "fewrel-deeper", deeper, untrained=False)


def fewrel_wider(bench: Bench):
    wider = ["--encoder", "sentence-transformers/all-mpnet-base-v2"]
    fewrel(bench, "fewrel-wider", [*wider, "--set=rate=5e-5"], untrained=False)


def fewrel_bert(bench: Bench):
    """With the paper's own encoder."""
    bert = ["--encoder", "google-bert/bert-base-uncased"]
    fewrel(bench, "fewrel-bert", [*bert, "--set=rate=5e-5"], untrained=False)


def webnlg_items(bench: Bench, part):
    return pl.read_ndjson(bench.text / "webnlg" / f"{part}.jsonl.gz")


def triples(items):
    rows = sorted({tuple(triple) for item in items["triples"].to_list() for triple in item})
    return pl.DataFrame(rows, ROLES, orient="row")


def references(bench: Bench, name, items):
    return bench.write(name, items.select("id", text="references").explode("text"))


def webnlg_names(bench: Bench):
    everything = pl.concat(triples(webnlg_items(bench, part)) for part in ("train", "dev", "test"))
    return pl.concat([everything["head"], everything["tail"]]).unique().sort().to_frame("id")


def webnlg_graph(bench: Bench):
    """The training triples. Every entity's name is known, and no other relation."""
    return kenner.read(triples(webnlg_items(bench, "train")), entities=webnlg_names(bench))


def webnlg_extractor(bench: Bench):
    """Fitted on training references without their labels; and the processor seconds of that."""
    from kenner.language.relations.extractor import Extractor

    path, began = bench.work / "webnlg.extractor", time.process_time()
    if not path.exists():
        some = webnlg_items(bench, "train").sample(2500, seed=0)
        texts = some["references"].list.first().to_list()
        kenner.fit_extractor(webnlg_graph(bench), texts, settings={"steps": 200}).save(path)
    return Extractor.load(path), time.process_time() - began


def prototype_weights(bench: Bench, items=600):
    """Prints what the script beside the extractor's weights.json would write.

    Every third category is left out of the known graph, so that some relations are only described.
    """
    from kenner.language.relations.rebuild_weights import fitted

    train, dev = webnlg_items(bench, "train"), webnlg_items(bench, "dev").sample(items, seed=0)
    unseen = train["category"].unique().sort()[::3].implode()
    known = bench.write("webnlg-known", triples(train.filter(~pl.col("category").is_in(unseen))))
    stated = bench.write("webnlg-stated", triples(dev))
    print(fitted(known, stated, references(bench, "webnlg-dev", dev)))


def share_of(first: str, second: str) -> int:
    """Which of the `SHARES` a pair of entities falls in, whatever their order."""
    return zlib.crc32("|".join(sorted([first, second])).encode()) % SHARES


def webnlg_rows(found, lacking):
    """At the default threshold, and at the highest one that reaches the recall of release 0.4.0."""
    ranked = found.sort("probability", descending=True)
    is_right = np.array([fact in lacking for fact in ranked.select(ROLES).rows()])
    enough = min(np.searchsorted(is_right.cumsum(), RECALL * len(lacking)), ranked.height - 1)
    for threshold in (0.9, 0.5, ranked["probability"][int(enough)]):
        given = set(ranked.filter(pl.col("probability") >= threshold).select(ROLES).rows())
        yield {"threshold": threshold, "new facts": len(given), **scores(given, lacking)}


def webnlg(bench: Bench, shares=range(SHARES)):
    """`shares` limits the run to some pairs of entities, in all the texts. No pair's facts depend
    on another's, so that gives a fair sample of the whole run."""
    from kenner.language.extracting import extract
    from kenner.language.relations import comentions

    graph, test = webnlg_graph(bench), webnlg_items(bench, "test")
    extractor, seconds = webnlg_extractor(bench)
    lacking = triples(test).join(graph.to_frame(), on=ROLES, how="anti").rows()
    lacking = {fact for fact in lacking if share_of(fact[0], fact[2]) in shares}
    possible = sum(relation in graph.relations.ids for _, relation, _ in lacking)
    print(f"\nTriples lacking: {len(lacking):,}; of a known relation: {possible:,}.")
    print(f"Fitting took {seconds:.0f} processor seconds.")
    ids, find = graph.entities.ids.to_list(), comentions.find

    def sampled(*given):
        return (one for one in find(*given) if share_of(ids[one.first], ids[one.second]) in shares)

    texts = test["references"].explode().to_list()
    with patch.object(comentions, "find", sampled):
        found = extract(Unfitted(graph), texts, extractor=extractor, threshold=0.3, known=False)
    table("WebNLG test references", webnlg_rows(found, lacking))
    return found
