"""Relation prototypes on FewRel, and `extract` on WebNLG."""

from itertools import product

import numpy as np
import polars as pl
from harness import ROLES, Bench, table
from linking import once, scores

WAYS, QUERIES, EPISODES = 5, 5, 5000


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
    extractors = {f"fitted, {seconds:.0f} CPU s": Extractor.load(path)}
    extractors |= {"untrained": Extractor.untrained()} if untrained else {}
    rows = (
        {"extractor": how, "set": part, **episodes(bench, extractor, fewrel_pairs(bench, part))}
        for how, extractor in extractors.items()
        for part in ("val_wiki", "val_pubmed")
    )
    table("FewRel, 5-way", rows)


def fewrel_deeper(bench: Bench):
    deeper = ["--encoder", "sentence-transformers/all-MiniLM-L12-v2"]
    fewrel(bench, "fewrel-deeper", deeper, untrained=False)


def webnlg_items(bench: Bench, part):
    return pl.read_ndjson(bench.text / "webnlg" / f"{part}.jsonl.gz")


def triples(items):
    rows = sorted({tuple(triple) for item in items["triples"].to_list() for triple in item})
    return pl.DataFrame(rows, ROLES, orient="row")


def references(bench: Bench, name, items):
    return bench.write(name, items.select("id", text="references").explode("text"))


def webnlg_model(bench: Bench, name, facts):
    """Every entity's name is known, and no relation but those of `facts`."""
    everything = pl.concat(triples(webnlg_items(bench, part)) for part in ("train", "dev", "test"))
    names = pl.concat([everything["head"], everything["tail"]]).unique().sort().to_frame("id")
    entities = ["--entities", bench.write("webnlg-names", names)]
    return bench.fit(name, bench.write(name, facts), *entities, "--minutes", 3).path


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


def webnlg(bench: Bench):
    """One reading of the texts serves the rows with and without weighing."""
    import kenner
    from kenner.language import extracting
    from kenner.language.documents import read_documents
    from kenner.language.linking import Linker
    from kenner.language.relations import weighing
    from kenner.language.relations.extractor import Extractor

    train, test = webnlg_items(bench, "train"), webnlg_items(bench, "test")
    graph, path = triples(train), bench.work / "webnlg.extractor"
    model = webnlg_model(bench, "webnlg", graph)
    some = train.sample(2500, seed=0).with_columns(pl.col("references").list.head(1))
    texts = references(bench, "webnlg-train", some)
    _, seconds = once(
        bench, "webnlg-fit", "fit-extractor", model, texts, "-o", path, "--set", "steps=200"
    )
    lacking = triples(test).join(graph, on=ROLES, how="anti")
    possible = lacking.filter(pl.col("relation").is_in(graph["relation"].implode()))
    print(f"\nTriples lacking: {lacking.height:,}; of a known relation: {possible.height:,}.")
    print(f"Fitting took {seconds:.0f} processor seconds.")

    def rows():
        loaded, documents = (
            kenner.load(model),
            read_documents(references(bench, "webnlg-test", test)),
        )
        for name, extractor in (
            ("fitted", Extractor.load(path)),
            ("untrained", Extractor.untrained()),
        ):
            found = extracting.readings(loaded.graph, documents, extractor, Linker.untrained())
            scored = weighing.scored(loaded, found, None)
            for threshold, weigh in product((extracting.THRESHOLD, 0.3), (False, True)):
                facts = weighing.best_readings(scored, threshold, weigh=weigh)
                new = set(facts.filter(~pl.col("known")).select(ROLES).rows())
                yield {
                    "extractor": name,
                    "threshold": threshold,
                    "weighed": "yes" if weigh else "no",
                    "new facts": len(new),
                    **scores(new, set(lacking.rows())),
                    "recall, known relations": scores(new, set(possible.rows()))["recall"],
                }

    table("WebNLG test references", rows())
