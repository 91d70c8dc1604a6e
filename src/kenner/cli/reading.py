"""The commands that read text: classify and extract, and their fitting."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import kenner
from kenner.cli import options, show
from kenner.cli.options import Device, Json, Output, Seed, Settings, Time
from kenner.cli.scripts import ScriptBound, check_bound
from kenner.support.errors import InputError

Texts = Annotated[
    list[str],
    Argument(metavar="TEXT...", help="Files, folders, - for standard input, or a sentence."),
]
Encoder = Annotated[str | None, Option(metavar="NAME", help="A pretrained model, or its folder.")]
LinkerPath = Annotated[Path | None, Option("--linker", help="From `kenner fit-linker`.")]
ExtractorPath = Annotated[Path | None, Option("--extractor", help="From `kenner fit-extractor`.")]
Examples = Annotated[Path | None, Option(help="A table of text, head, tail and relation.")]
Relations = Annotated[Path | None, Option(help="A table of relations: id, label, description.")]
Fitted = Annotated[Path, Option("--output", "-o", help="The file to write.")]


@dataclass
class Training(options.Flags):
    encoder: Encoder = None
    minutes: Annotated[float | None, Option(help="Stop training by about this time.")] = None
    seed: Seed = 0
    settings: Settings = None


def classify(
    pairs: Annotated[Path, Argument(metavar="PAIRS", help="A table of text, head and tail.")],
    relations: Relations = None,
    examples: Examples = None,
    extractor: ExtractorPath = None,
    encoder: Encoder = None,
    none: Annotated[bool, Option(help="Allow the answer that no relation fits.")] = True,
    output: Output = None,
    as_json: Json = False,
) -> None:
    """Say which relation each sentence states between two of its phrases."""
    show.check_output(output, "table")
    found = kenner.classify(
        pairs,
        relations=relations,
        examples=examples,
        extractor=extractor,
        encoder=encoder,
        none=none,
    )
    show.deliver(found, {name: name for name in found.columns}, as_json, output)


@options.takes_llm
def extract(
    texts: Annotated[
        list[str],
        Argument(
            metavar="MODEL TEXT...",
            help="A model, which --new-entities can do without. Then files, folders, - for "
            "standard input, or a sentence.",
        ),
    ],
    new_entities: Annotated[
        bool, Option("--new-entities", help="Find entities that the model lacks, too.")
    ] = False,
    denials: Annotated[
        bool, Option("--denials", help="List what the texts deny too, marked `negated`.")
    ] = False,
    threshold: Annotated[float, Option(help="Leave out less likely facts.")] = 0.5,
    known: Annotated[bool, Option(help="List the facts that the model has, too.")] = True,
    weigh: Annotated[
        bool, Option(help="Prefer relations that the graph has between such entities.")
    ] = True,
    relations: Relations = None,
    examples: Examples = None,
    extractor: ExtractorPath = None,
    linker: LinkerPath = None,
    encoder: Encoder = None,
    entailment: Annotated[
        str | None, Option(metavar="NAME", help="The entailment model that checks each fact.")
    ] = None,
    *,
    llm: Any,
    time: Time = None,
    output: Output = None,
    min_probability: ScriptBound = None,
    as_json: Json = False,
) -> None:
    """List the facts that documents state, each with its sentence, for `update` or `fit`."""
    from kenner.api.files import is_script, kind_of, text_source

    show.check_output(output, "facts")
    check_bound(min_probability, output)
    first = Path(texts[0])
    has_model = not new_entities or first.suffix == ".kenner" or kind_of(first) is not None
    if has_model and len(texts) == 1:
        raise InputError("give a model and then the texts, or the texts and --new-entities.")
    if not has_model and is_script(output):
        raise InputError("a script changes the database of a model. Give one, or write a table.")
    model = kenner.load(first) if has_model else None
    found = kenner.extract(
        model,
        *map(text_source, texts[has_model:]),
        new_entities=new_entities,
        denials=denials,
        threshold=threshold,
        known=known,
        weigh=weigh,
        relations=relations,
        examples=examples,
        extractor=extractor,
        linker=linker,
        encoder=encoder,
        entailment=entailment,
        llm=llm,
        time=time,
    )
    shown = ["probability", *["negated"] * denials, *["known"] * has_model, "sentence"]
    show.deliver(
        found,
        show.FACT_COLUMNS | {name: name for name in shown},
        as_json,
        output,
        graph=model.graph if model and is_script(output) else None,
        min_probability=min_probability,
    )


@options.spreads_flags
def fit_extractor(
    output: Fitted,
    graph: Annotated[
        Path | None, Argument(metavar="[MODEL]", help="A model or graph whose facts label TEXT.")
    ] = None,
    texts: Annotated[
        list[str] | None, Argument(metavar="[TEXT...]", help="Files or folders.")
    ] = None,
    examples: Examples = None,
    relations: Relations = None,
    linker: LinkerPath = None,
    *,
    flags: Training,
    device: Device = "cpu",
    as_json: Json = False,
) -> None:
    """Learn how relations are put into words, from a graph with texts or from examples."""
    from kenner.api.files import text_source

    show.check_output(output, "extractor")
    fitted = kenner.fit_extractor(
        graph,
        *map(text_source, texts or []),
        examples=examples,
        relations=relations,
        linker=linker,
        device=device,
        **flags.keywords(),
    )
    fitted.save(output)
    report = fitted.report
    lines = [f"Learned {output} from {report.examples:,} pairs, of {report.relations:,} relations."]
    if report.accuracy is not None:
        lines.append(f"It agrees with {report.accuracy:.1%} of {report.held_out:,} held-out pairs.")
    show.outcome(asdict(report), as_json, *lines)
