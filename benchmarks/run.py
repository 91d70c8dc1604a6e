"""Run benchmarks and print their tables as Markdown. docs/benchmarks.md gives the method."""

import argparse
import os
import sys
import tempfile
from pathlib import Path

import ablation
import accuracy
import against_release
import alignment
import answering_weights
import answers
import auditing
import change
import commands
import databases
import duplicates
import earlier
import embeddings
import endpoint
import forecasting
import formats
import hubs
import language
import ltl
import multimodal
import paths
import queries
import ratings
import reading
import records
import retrieval
import scale
import server
import speed
import texts
import trust
import truth
import writing
from harness import RECORDING, Bench, command, work_folder

MAIN = (accuracy.accuracy, speed.pykeen, accuracy.latency)
MORE = (
    accuracy.train_alone,
    records.papers_terms,
    records.real_additions,
    *against_release.PARTS,
    ablation.ablation,
    ablation.direct_links,
    speed.step_rate,
    speed.cores,
    speed.two_at_once,
    speed.time_limits,
    commands.commands,
    *truth.PARTS,
    trust.one_file,
    trust.suggestions,
    trust.hard_negatives,
    trust.reasons,
    *auditing.PARTS,
    change.new_entities,
    change.attributes,
    change.costs,
    earlier.earlier,
    *duplicates.PARTS,
    *alignment.PARTS,
    ratings.ratings,
    formats.formats,
    reading.reading,
    databases.databases,
    hubs.hub,
    scale.planted,
    scale.biggraph,
    scale.processes,
    embeddings.embeddings,
    embeddings.projections,
    embeddings.concepts,
    embeddings.itransf,
    embeddings.margin_loss,
    embeddings.sparse_speed,
    embeddings.relation_types,
    embeddings.time_to_match,
    paths.deeppath,
    paths.deeppath_freebase,
    paths.rnnlogic,
    queries.queries_train_alone,
    queries.queries_nell,
    queries.cqd,
    queries.query_time,
    forecasting.forecasts,
    forecasting.yearly,
    forecasting.periods,
    ltl.ltl_solver,
    ltl.ltl_checker,
    ltl.ltl_transformer,
    *texts.PARTS,
    *language.PARTS,
    *answers.PARTS,
    *retrieval.PARTS,
    *multimodal.PARTS,
    *answering_weights.PARTS,
    *writing.PARTS,
    *server.PARTS,
    endpoint.endpoint_time,
)


def main():
    parts = {part.__name__: part for part in MAIN + MORE}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with graphs/, text/ and wild/")
    parser.add_argument("--only", nargs="+", choices=parts, help="default: the first three")
    parser.add_argument("--all", action="store_true", help="run every part")
    parser.add_argument("--work", type=Path, help="keep models here, for runs of the same code")
    parser.add_argument("--record", action="store_true", help="write the tables to results.json")
    given = parser.parse_args()
    if given.record:
        os.environ[RECORDING] = "1"
    with tempfile.TemporaryDirectory() as scratch:
        work = work_folder((given.work or Path(scratch)).resolve(), given.data)
        print(f"Working in {work}", file=sys.stderr)
        if not any(work.iterdir()):
            command("demo")  # compiles the kernels, so that no timing includes that
        bench = Bench(given.data / "graphs", given.data / "wild", work)
        chosen = [parts[name] for name in given.only or []]
        for part in chosen or (MAIN + MORE if given.all else MAIN):
            part(bench)


if __name__ == "__main__":
    main()
