"""Every Python example of the manual runs, and every name that it gives exists."""

import os
import pkgutil
import re
import runpy
import shutil
from concurrent.futures import ProcessPoolExecutor
from contextlib import nullcontext
from multiprocessing import get_context
from pathlib import Path

import polars as pl
import pytest
import typer
from language_models import scripted  # noqa: F401
from released import cases, stand_ins, world

import kenner
from kenner.cli import app

ROOT = Path(__file__).parents[1]
PAGES = {
    path.name: path.read_text(encoding="utf-8")
    for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
}
EXAMPLES = {
    f"{page}-{number}": code
    for page, text in PAGES.items()
    for number, code in enumerate(re.findall(r"^```python\n(.*?)^```", text, re.M | re.S), 1)
}
# An earlier manual gave these, so they must work whatever the present one says.
RELEASED_NAMES = """
    kenner.demo.run_demo kenner.graph.index.Index kenner.language.answering.ask_many
    kenner.language.answering.evaluate kenner.language.answering.learn kenner.language.asking.ask
    kenner.language.asking.evaluate_questions kenner.language.asking.learn_questions
    kenner.language.describing.describe kenner.language.describing.describe_facts
    kenner.language.extracting.fit_extractor kenner.language.linking.fit_linker
    kenner.language.relations.verbs.classify kenner.logic.Trace kenner.logic.check
    kenner.logic.satisfies kenner.logic.solve kenner.query.differ kenner.query.edge
    kenner.query.select kenner.query.values kenner.query.variables
"""
SERVER, LLM = "http://localhost:8737/", "http://localhost:11434/v1"
DEFAULT_MODELS = {  # a folder of that name in the working directory goes before the hub
    "sentence-transformers/all-MiniLM-L6-v2": "encoder",
    "cross-encoder/ms-marco-MiniLM-L6-v2": "reranker",
    "google/flan-t5-base": "generator",
}
FACTS = [
    ("Portugal", "speaks", "Portuguese"),
    ("Spain", "speaks", "Spanish"),
    ("Chad", "speaks", "Spanish"),
    ("Portugal", "borders", "Spain"),
    ("Georgia", "borders", "Armenia"),
    ("Jaws", "has_genre", "Thriller"),
    ("Heat", "has_genre", "Thriller"),
    ("Doxorubicin", "CrC", "Idarubicin"),
    ("Doxorubicin", "binds", "TOP2A"),
    ("Idarubicin", "treats", "asthma"),
    ("asthma", "associates", "TOP2A"),
]
COUNTRIES = ["Portugal", "Spain", "Chad", "Georgia", "Armenia"]


def table(rows):
    return pl.DataFrame(rows, ["head", "relation", "tail"], orient="row")


def write_files(folder):
    """Go to the folder, and fill it with the files that the examples name."""
    os.chdir(folder)
    os.environ.update(HF_HUB_OFFLINE="1", KENNER_CACHE="", no_proxy="*")
    for name, stand_in in DEFAULT_MODELS.items():
        shutil.copytree(stand_ins.FOLDER / stand_in, name)
    for name in ("my.csv", "facts.csv", "edges.csv"):
        table(FACTS).write_csv(name)
    for name in ("labels.csv", "nodes.csv", "catalogue.csv"):
        pl.DataFrame({"id": COUNTRIES, "label": COUNTRIES, "type": "country"}).write_csv(name)
    Path("orders.csv").write_text("head,relation,tail,time\na,ordered,x,1\nb,shipped,x,2\n")
    Path("news.txt").write_text("Georgia borders Armenia.")
    Path("articles").mkdir()
    Path("articles/one.txt").write_text("In Portugal, people speak Portuguese.")
    kenner.index(world.documents("acme"), output="handbook.index")
    mentions = [
        {"start": 0, "end": 4, "entity": "Chad"},
        {"start": 9, "end": 14, "entity": "Spain"},
    ]
    world.json_lines("marked.jsonl", [{"text": "Chad and Spain", "mentions": mentions}])
    written = {"facts": [["Jaws", "has_genre", "Thriller"]], "text": "Jaws is a Thriller."}
    asked = {"question": "what sort of film is Heat", "answers": ["Thriller"]}
    world.json_lines("examples.jsonl", [written] * 5)
    world.json_lines("test.jsonl", [written | asked])
    # With the company, there are facts enough for probabilities.
    kenner.fit(FACTS + world.company(48)[0], settings=cases.NARROW).save("drugs.kenner")
    shutil.copy("drugs.kenner", "countries.kenner")


def run(name, llm):
    """With the names that the pages take for granted."""
    code, model = EXAMPLES[name].replace(LLM, llm), kenner.load("drugs.kenner")
    given = {"kenner": kenner, "pl": pl, "Path": Path, "model": model, "text": "Spain and Chad"}
    given["frame"] = table(FACTS).rename({"head": "drug", "relation": "effect", "tail": "disease"})
    given["suggestions"] = table(FACTS).with_columns(probability=0.95)
    with cases.served("drugs.kenner") if SERVER in code else nullcontext(SERVER) as address:
        exec(compile(code.replace(SERVER, address), name, "exec"), given)


@pytest.fixture(scope="module")
def reader(tmp_path_factory):
    """A process of its own, so that no other test gets a stand-in for a real model."""
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        process.submit(write_files, tmp_path_factory.mktemp("manual")).result()
        yield process


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_runs(reader, name, scripted):  # noqa: F811
    assert not re.search(
        r"(localhost|127\.0\.0\.1):", re.sub(f"{SERVER}|{LLM}", "", EXAMPLES[name])
    )
    error = reader.submit(run, name, scripted.url).exception()
    assert error is None, str(error.__cause__)


def test_no_example_is_overlooked():
    fences = [re.findall(r"^\s*``` *py", text, re.M | re.I) for text in PAGES.values()]
    assert sum(map(len, fences)) == len(EXAMPLES) > 0


def test_the_command_reference_has_every_command_and_option():
    hook = runpy.run_path(str(ROOT / "scripts" / "command_reference.py"))
    page = hook["on_page_markdown"](PAGES["command-line.md"])
    sections = {part.split("\n")[0]: part for part in re.split(r"^#+ ", page, flags=re.M)}
    commands = dict(typer.main.get_command(app).commands)
    commands |= {f"ltl {name}": own for name, own in commands.pop("ltl").commands.items()}
    for name, command in commands.items():
        shared = sections["Reading options"] * ("#reading-options" in sections[name])
        listed = re.findall(
            r"[\w-]+", " ".join(re.findall(r"^\| `.*?`", sections[name] + shared, re.M))
        )
        options = [own for own in command.params if own.param_type_name == "option"]
        assert {flag for own in options if not own.hidden for flag in own.opts} <= set(listed), name


def exists(name):
    try:
        pkgutil.resolve_name(name)
    except (ImportError, AttributeError):
        return False
    return True


def test_every_name_exists():
    text = "\n".join(PAGES.values())
    names = {*re.findall(r"(?<![\w./-])kenner(?:\.\w+)+", text), *RELEASED_NAMES.split()}
    names |= {f"kenner.Model.{verb}" for verb in re.findall(r"\bmodel\.(\w+)\(", text)}
    assert {"kenner.fit", "kenner.Model.predict"} < names
    assert [name for name in sorted(names) if not exists(name)] == []
