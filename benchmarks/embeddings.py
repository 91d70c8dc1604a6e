"""The published embeddings: accuracy, ITransF's analyses, relation types and speed."""

import time

import numpy as np
import polars as pl
from harness import HERE, command, python, table

import kenner
from kenner.api.rendering.plots import drawing

SELF = "self_answers=true"  # the papers rank the asked entity like any other
# The best settings that are known for FB15k-237, beyond the defaults.
FULL = {
    "transe": "",
    "distmult": "dimensions=512 epochs=12",
    "mure": "dimensions=256 epochs=12 rate=0.12",
    "rotate": "dimensions=768 epochs=24 loss=adversarial margin=9 sharpness=1 negatives=96 "
    "samples=16 filtered=true subsampling=true rate=0.014 penalty=0.3",
    "tucker": "dimensions=256 relation_dimensions=96 epochs=36 warm_up=0.33 batch=2048 "
    "matrix_rate=0.003 input_dropout=0.35 output_dropout=0.5",
    "complex": "dimensions=768 epochs=48 relation_prediction=2.5 penalty=0.05",
}
PUBLISHED = {
    **{"transe": 0.313, "distmult": 0.343, "mure": 0.336},
    **{"rotate": 0.337, "tucker": 0.358, "complex": 0.388},
}
BASELINES = ("dense", "dense-l1", "sparse-coding")
DIAGNOSTICS = {
    "itransf": ("matrix_symmetry", "translation"),
    "tucker": ("matrix_symmetry",),
    "mure": ("translation", "type"),
}
# STransE's defaults on FB15k, so that ITransF is compared with it at one size.
NARROW = (
    *("dimensions=64", "norm=l1", "sharpness=2.5", "negatives=64", "epochs=8", "warm_up=0.25"),
    *("rate=0.1", "matrix_rate=0.05", "reassignments=4"),
)
CONCEPTS = (30, 100, 298)


def accuracy_row(bench, graph, method, *settings):
    fitted = bench.published(graph, method, *settings)
    result = bench.evaluate(fitted, bench.file(graph, "test"))
    figures = {name: result[name] for name in ("mrr", "hits@10", "mr", "calibration_error")}
    return {
        "method": " ".join([method, *settings]),
        "graph": graph,
        **figures,
        "CPU s": fitted.cpu_seconds,
    }


def embeddings(bench, methods=tuple(FULL)):
    def row(method):
        found = accuracy_row(bench, "fb15k-237", method, *FULL[method].split(), SELF)
        figures = {name: found[name] for name in ("mrr", "hits@10", "CPU s")}
        settings = FULL[method] and f"`{FULL[method]}`"
        return {"method": method, "settings": settings, "published": PUBLISHED[method], **figures}

    table("Embeddings on FB15k-237", map(row, methods))


def projections(bench):
    runs = [("stranse",), ("itransf",), ("itransf", "sampling=domain")]
    runs += [("itransf", f"attention={kind}") for kind in BASELINES]
    table("STransE and ITransF", (accuracy_row(bench, "wn18", *run, SELF) for run in runs))
    _by_frequency(bench, "wn18", [SELF], [SELF])
    itransf = bench.published("wn18", "itransf", SELF).path
    command("relations", itransf, "--attention", bench.work / "attention.png")


def concepts(bench):
    rows = [accuracy_row(bench, "fb15k", "stranse")]
    rows += [accuracy_row(bench, "fb15k", "itransf", *_concepts(count)) for count in CONCEPTS]
    table("Accuracy against the number of concepts", rows)
    with drawing(bench.work / "concepts.png", 5, 3.5) as figure:
        axes = figure.subplots()
        axes.plot(CONCEPTS, [row["hits@10"] for row in rows[1:]], "o-", label="ITransF")
        axes.axhline(rows[0]["hits@10"], color="C1", label="STransE, 2,690 matrices")
        axes.set(xlabel="Concept matrices", ylabel="Hits@10 on FB15k")
        axes.legend()
    _by_frequency(bench, "fb15k", [], _concepts(CONCEPTS[-1]))


def sparse_speed(bench):
    """One epoch, with no warm-up, check or reassignment."""
    from kenner.core.contract import FitRequest
    from kenner.methods.embedding.trainer import continue_training
    from kenner.methods.itransf import ITransF, ITransFSettings

    graph, seconds = kenner.read(bench.file("fb15k", "train")), {}
    for kind in ("sparse", "dense"):
        model = ITransF(graph, ITransFSettings(concepts=CONCEPTS[-1], attention=kind))
        began = time.perf_counter()
        continue_training(model, FitRequest(), 1)
        seconds[kind] = time.perf_counter() - began
    table(
        "An epoch on FB15k", [{**seconds, "dense / sparse": seconds["dense"] / seconds["sparse"]}]
    )


def relation_types(bench):
    columns, test = {}, bench.file("wn18rr", "test")
    for method, names in DIAGNOSTICS.items():
        path = bench.published("wn18rr", method, *["expanded=false"] * (method == "mure")).path
        plot = bench.work / f"relations-{method}.png"
        lines = pl.DataFrame(command("relations", path, "--test", test, "--plot", plot).lines)
        columns |= lines.select("relation", "facts", "symmetry").to_dict()
        columns |= {f"{method} {name}": lines[name] for name in (*names, "hits@10")}
    table("Relations of WN18RR", pl.DataFrame(columns).iter_rows(named=True))


def itransf(bench):
    settings = "epochs=2", "warm_up=12", "rate=0.003", "matrix_rate=0.0005", SELF
    table("ITransF on FB15k", [accuracy_row(bench, "fb15k", "itransf", *settings)])


def margin_loss(bench):
    """Sharing and domain sampling on WN18, with the loss and the sizes of ITransF's paper."""
    papers = "loss=margin", "bernoulli=true", "dimensions=50", "negatives=16", "epochs=60", SELF
    runs = {("stranse", "uniform"): 0.934, ("itransf", "uniform"): 0.942}
    runs |= {("itransf", "domain"): 0.952}

    def row(method, sampling):
        found = accuracy_row(bench, "wn18", method, *papers, f"sampling={sampling}")
        figures = {name: found[name] for name in ("hits@10", "mr", "CPU s")}
        named = f"`{method}`, `sampling={sampling}`"
        return {"method": named, "published hits@10": runs[method, sampling], **figures}

    table("The margin loss on WN18", (row(*run) for run in runs))
    train, test = (bench.facts("wn18", part) for part in ("train", "test"))
    back = test.join(train, left_on=["head", "tail"], right_on=["tail", "head"], how="semi")
    print(f"\nTest facts whose ends a training fact joins the other way: {back.height:,}.")


def time_to_match(bench):
    """Our whole fit, with a share of the time that PyKEEN's training took."""
    graph = kenner.read(bench.file("codex-s", "train"), valid=bench.file("codex-s", "valid"))
    kenner.fit(graph, method="rotate", settings={"epochs": 1})  # imports, and compiles kernels

    def row(method):
        (theirs,) = python(HERE / "pykeen_embeddings.py", bench.graphs / "codex-s", method).lines
        row = {"method": method, "PyKEEN s": theirs["seconds"], "its MRR": theirs["mrr"]}
        for share in (0.3, 0.1):
            model = kenner.fit(graph, method=method, minutes=share * theirs["seconds"] / 60)
            row[f"time ratio at {share}"] = model.report.seconds / theirs["seconds"]
            row[f"MRR at {share}"] = model.evaluate(bench.file("codex-s", "test")).mrr
        return row

    table("Beside PyKEEN on codex-s", map(row, ("transe", "complex", "rotate")))


def _concepts(count):
    return [*NARROW, f"concepts={count}"]


def _by_frequency(bench, graph, of_stranse, of_itransf):
    """Mean Hits@10 of the relations in three equal intervals of log frequency."""
    facts = bench.facts(graph, "train")["relation"].value_counts()
    logs = np.log(facts["count"].to_numpy())
    third = np.minimum(3 * (logs - logs.min()) // np.ptp(logs), 2).astype(int)
    rows = facts.with_columns(bin=np.array(["rare", "medium", "frequent"])[third])
    for method, own in (("stranse", of_stranse), ("itransf", of_itransf)):
        result = bench.evaluate(bench.published(graph, method, *own), bench.file(graph, "test"))
        hits = pl.DataFrame(result["by_relation"]).select(
            "relation", pl.col("hits@10").alias(method)
        )
        rows = rows.join(hits, on="relation")
    means = rows.sort("count").group_by("bin", maintain_order=True)
    means = means.agg(pl.len().alias("relations"), pl.mean("stranse", "itransf"))
    table(f"Hits@10 by relation frequency on {graph}", means.iter_rows(named=True))
