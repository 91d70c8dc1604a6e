"""Train the perceptron that `kenner audit` ships with, on graphs in which slips are planted.

CoDEx, Hetionet, NELL, Northwind, the demo's countries and the Cell Ontology play no part.
Run it as `python benchmarks/slip_weights.py DATA`, after any change to the features or the slips.
"""

import json
import sys
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl

import kenner
from kenner.curation.auditing import network
from kenner.curation.auditing.features import Features, turned_round
from kenner.curation.auditing.slips import KINDS, SWAPPED, Planter
from kenner.curation.auditing.texts import Texts
from kenner.graph.facts import among, distinct, no_facts

GRAPHS = (
    "fb15k-237 wn18rr kinship umls dbpedia50 wd-singer wk-25 ddb14 products-uk conceptnet-100k "
    "grail-fb237-v1 cora icews14"
)
MOST_FACTS, SLIPS, TRUE_FACTS = 40_000, 9000, 18_000  # of one graph
TRUE = KINDS  # the class after the kinds of slip
WIDTHS, EPOCHS, BATCH = (96, 48), 8, 512


def main(data):
    cases = training_graphs(data)
    train([examples(graph, seed, *rest) for seed, (_, graph, *rest) in enumerate(cases)])


def training_graphs(data):
    """Each with its name, how many examples it gives over the usual, and whether it is tidy."""
    rng = np.random.default_rng(0)
    for name, graph in real_graphs(data):
        graph = replace(graph, facts=distinct(graph.known), valid=no_facts())
        for turn in range(int(np.clip(len(graph.facts) // 30_000 + 1, 1, 4))):
            yield f"{name}-{turn}", around_a_few(graph, MOST_FACTS, rng), 1, False
        for turn in range(3 * (len(graph.facts) > 4000)):
            small = around_a_few(graph, int(300 * 20 ** rng.random()), rng)
            yield f"{name}-small-{turn}", small, 0.1, False
    for seed in range(20):
        yield f"table-{seed}", table(seed), 0.15, True
        yield f"company-{seed}", company(seed), 0.15, True


def real_graphs(data):
    for name in GRAPHS.split():
        folder = data / "graphs" / name
        parts = [folder / f"{part}.tsv.gz" for part in ("train", "test")]
        entities = next(folder.glob("entities.*"), None)
        yield name, kenner.read(*parts, entities=entities, undirected=name == "cora").undated()
    for name in ("attack", "hpo", "schemaorg"):
        folder = data / "releases" / name
        yield name, kenner.read(folder / "before.tsv.gz", entities=folder / "entities.tsv.gz")
    for name in ("air-routes", "starwars-neo4j", "epl-2013-2014.graphml"):
        yield name, kenner.read(data / "wild" / name).undated()


def around_a_few(graph, most, rng):
    """The facts among the entities that a random walk from one of them reaches most often."""
    if len(graph.facts) <= most:
        return graph
    ends, degrees = graph.facts[:, ::2], graph.index.degrees.clip(min=1)
    reached = np.bincount(rng.choice(ends[:, 0], 3), minlength=len(degrees)).astype(float)
    for _ in range(8):
        passed = (reached / degrees)[ends].ravel()
        reached += np.bincount(ends[:, ::-1].ravel(), passed, len(degrees))
    place = np.argsort(np.argsort(-reached * rng.random(len(degrees)) / np.sqrt(degrees)))
    last = place[ends].max(axis=1)
    return replace(graph, facts=graph.facts[last < np.sort(last)[most]])


def table(seed):
    """Rows whose columns are free, or follow from others, or mostly do."""
    rng = np.random.default_rng(seed)
    n_rows, columns = int(rng.integers(100, 1500)), []
    for number in range(rng.integers(3, 11)):
        if number and rng.random() < 0.65:
            cause = columns[rng.integers(number)]
            n_values = max(int((cause.max() + 1) * rng.choice([0.1, 0.3, 1, 5])), 2)
            values = skewed(n_values, cause.max() + 1, rng)[cause]
            is_free = rng.random(n_rows) < rng.choice([0, 0, 0, 0.05, 0.3])
            columns.append(np.where(is_free, rng.permutation(values), values))
        else:
            columns.append(skewed(int(n_rows ** rng.uniform(0.2, 0.9)) + 1, n_rows, rng))
    return typed(
        (f"row:{row}", f"c{number}", f"c{number}:{value}")
        for number, values in enumerate(columns)
        for filled in [rng.choice([1, 1, 1, 0.95, 0.4])]
        for row, value in enumerate(values)
        if rng.random() < filled
    )


def company(seed):
    """Facts that follow from one another by paths, with a few exceptions and gaps."""
    rng = np.random.default_rng(seed)
    n_people = int(rng.integers(60, 900))
    sizes = [max(n_people // share, 3) for share in (6, 20, 60)]  # teams, cities, countries
    team, city, country = map(skewed, sizes, [n_people, *sizes], [rng] * 3)
    odd, missing = rng.choice([0, 0, 0.003, 0.03]), rng.choice([0, 0.02, 0.1, 0.25])

    def mostly(usual):
        return np.where(rng.random(len(usual)) < odd, rng.permutation(usual), usual)

    links = [
        ("person", "member_of", "team", team),
        ("team", "based_in", "city", city),
        ("city", "lies_in", "country", country),
        ("person", "works_in", "city", mostly(city[team])),
        ("person", "speaks", "language", mostly(country[city[team]])),
        ("person", "speaks", "language", skewed(sizes[2], int(n_people * odd * 5), rng)),
        ("person", "born_in", "city", skewed(sizes[1], n_people, rng)),
    ]
    facts = [(f"{a}:{i}", r, f"{b}:{j}") for a, r, b, own in links for i, j in enumerate(own)]
    order = np.argsort(team, kind="stable")
    for one, other in zip(order[::3], order[1::3], strict=False):
        facts += [(f"person:{a}", "knows", f"person:{b}") for a, b in ((one, other), (other, one))]
    return typed((fact for fact in facts if rng.random() >= missing), with_types=seed % 2)


def skewed(n_values, count, rng):
    weights = np.arange(1, n_values + 1) ** -rng.uniform(0, 1.1)
    return rng.choice(n_values, count, p=weights / weights.sum())


def typed(facts, with_types=True):
    facts = list(facts)
    names = sorted({name for fact in facts for name in fact[::2]})
    entities = pl.DataFrame({"id": names, "type": [name.partition(":")[0] for name in names]})
    return kenner.read(facts, entities=entities if with_types else None)


def examples(clean, seed, scale, is_tidy):
    """Features, classes, and the log of how many slips of a kind were tried for each true fact.

    What is counted once is counted on a graph that has a few slips already, as in use. In a tidy
    graph a true fact looks odd only beside a slip, so few slips are planted at a time.
    """
    rng, texts = np.random.default_rng(seed), Texts(clean.entities)
    noise = 0.2 if is_tidy else 1
    rates = noise * rng.choice([0.001, 0.01, 0.03]) * rng.lognormal(0, 1, len(clean.relations))
    rates, mix = rates[clean.facts[:, 1]].clip(max=0.2), rng.dirichlet(np.full(KINDS, 0.3))
    (dirty,) = Planter(clean, texts, rng).copies(rates, 1, mix)
    graph, rate = replace(clean, facts=dirty.facts), noise * rng.uniform(0.02, 0.05)
    count = int(np.clip(scale * SLIPS / rate / len(graph.facts), 1, 15 / noise))
    n_true = int(min(scale * TRUE_FACTS, 1.5 * len(graph.facts)))  # more would be learned by heart
    features, rows, classes = Features(graph, texts, rng), [], []
    for copy in Planter(graph, texts, rng).copies(rate, count):
        true = rng.permutation(among(copy.facts, clean.facts))[: n_true // count]
        rows.append(features.in_copy(copy.facts, np.vstack([copy.slips, true])))
        classes += [copy.kinds, np.full(len(true), TRUE)]
    classes = np.concatenate(classes)
    tried = rate * count * len(graph.facts) / KINDS / (classes == TRUE).sum()
    return np.vstack(rows).astype(np.float16), classes, np.full(len(classes), np.log(tried), "f4")


def train(cases):
    import torch
    from torch import nn

    torch.manual_seed(0)
    features, kinds, offsets = (
        torch.tensor(np.concatenate(own)) for own in zip(*cases, strict=True)
    )
    turned, sample = torch.tensor(turned_round()), features[::20].float()
    sample = torch.cat([sample, sample[:, turned]])
    mean, spread = sample.mean(0), sample.std(0).clamp(min=0.3)
    sizes = len(mean), *WIDTHS, KINDS
    layers = [nn.Linear(*pair) for pair in pairwise(sizes)]
    model = nn.Sequential(*[part for own in layers for part in (own, nn.ReLU())][:-1])
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=0.08)
    steps = EPOCHS * (len(kinds) // BATCH + 1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 4e-3, total_steps=steps)
    for _ in range(EPOCHS):
        for batch in torch.randperm(len(kinds)).split(BATCH):
            rows, wanted, half = features[batch].float(), kinds[batch], len(batch) // 2
            rows[:half] = rows[:half, turned]
            wanted[:half] ^= (wanted[:half] < SWAPPED).long()
            logits = model((rows - mean) / spread) + offsets[batch, None]
            loss = nn.functional.cross_entropy(nn.functional.pad(logits, (0, 1)), wanted)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
    with torch.no_grad():
        layers[0].weight /= spread
        layers[0].bias -= layers[0].weight @ mean
        saved = [
            [own.double().numpy().round(4).tolist() for own in (layer.weight.T, layer.bias)]
            for layer in layers
        ]
    contents = {"rebuilt_by": "benchmarks/slip_weights.py", "layers": saved}
    network.WEIGHTS.write_text(json.dumps(contents, separators=(",", ":")) + "\n", "utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
