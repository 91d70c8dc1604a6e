"""The demo: hide facts about countries, learn from the rest, and find them again."""

import shutil
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from kenner.api.lifecycle import fit
from kenner.api.model import Model
from kenner.api.results import Explanation
from kenner.io.readers import read_facts
from kenner.support.errors import OutputError
from kenner.support.files import PathLike, creating_folder

FOLDER = Path(__file__).parent / "countries"
_ASKED, _HIDDEN_A_RELATION = ("speaks", "pays_with", "lies_in"), 12
_SUGGESTED = 10
_WELL_KNOWN = 60  # queries are about the most populous countries, so that anyone can check them


@dataclass(frozen=True)
class Demo:
    model: Model
    questions: pl.DataFrame  # head, relation, hidden, answer, probability, correct
    suggestions: pl.DataFrame  # those of `Model.suggest` that are probably true, and `correct`
    explanation: Explanation  # of the surest one


def run_demo() -> Demo:
    shown, hidden = _split()
    model = fit(shown, entities=FOLDER / "entities.tsv")

    asked = model.predict_many(hidden.with_columns(tail=pl.lit("?")), top=1)
    answers = pl.concat(one.answers.select("probability", answer="entity") for one in asked)
    questions = hidden.rename({"tail": "hidden"}).hstack(answers)
    true = {*shown.iter_rows(), *hidden.iter_rows()}
    answered = questions.select("head", "relation", "answer").rows()
    correct = [fact in true for fact in answered]
    found = model.suggest(top=_SUGGESTED, min_probability=0.5)
    suggested = found.select(shown.columns).rows()
    return Demo(
        model,
        questions.with_columns(correct=pl.Series(correct)),
        found.with_columns(
            correct=pl.Series([fact in true for fact in suggested], dtype=pl.Boolean)
        ),
        model.explain(*[*suggested, *answered][0]),
    )


def write_data(folder: PathLike) -> dict[str, int]:
    """Write the demo's graph as a folder for `fit`, with the hidden facts as its test file."""
    if Path(folder).exists():
        raise OutputError(f"{folder} exists. Name a new folder for the demo's files.")
    splits = dict(zip(("train", "test"), _split(), strict=True))
    with creating_folder(folder) as draft:
        for name, facts in splits.items():
            facts.write_csv(draft / f"{name}.tsv", separator="\t", quote_style="never")
        shutil.copyfile(FOLDER / "entities.tsv", draft / "entities.tsv")
        shutil.copyfile(FOLDER / "CREDIT.txt", draft / "LICENSE.txt")  # a name that `fit` skips
    return {name: facts.height for name, facts in splits.items()}


def _split() -> tuple[pl.DataFrame, pl.DataFrame]:
    facts = read_facts(FOLDER / "facts.tsv").facts
    hidden = _choose_hidden(facts)
    return facts.join(hidden, on=facts.columns, how="anti", maintain_order="left"), hidden


def _choose_hidden(facts: pl.DataFrame) -> pl.DataFrame:
    """Random facts of well-known countries. One whose tail nothing else has cannot be found."""
    entities = pl.read_csv(FOLDER / "entities.tsv", separator="\t", quote_char=None)
    well_known = entities.top_k(_WELL_KNOWN, by="population")["id"]
    findable = facts.filter(
        pl.col("relation").is_in(_ASKED),
        pl.len().over("relation", "tail") > 1,
        pl.col("head").is_in(well_known.implode()),
    )
    return (
        findable.sample(fraction=1, shuffle=True, seed=0)
        .unique(["head", "relation"], maintain_order=True, keep="first")
        .group_by("relation", maintain_order=True)
        .head(_HIDDEN_A_RELATION)
        .select(facts.columns)
        .sort("relation", descending=True, maintain_order=True)
    )
