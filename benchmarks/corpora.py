"""The public question sets as folders and examples, in the forms that `index` and `ask` read."""

import gzip
import html
import json
import random
from pathlib import Path

import kenner

TEXT_SETS = [(name, part) for name in ("hotpotqa", "2wikimultihopqa") for part in ("train", "dev")]


def lines(bench, name, part):
    with gzip.open(bench.text / name / f"{part}.jsonl.gz", "rt", encoding="utf-8") as rows:
        return [json.loads(row) for row in rows]


def write_lines(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return path


def passages(bench, name, part):
    return [
        {
            "title": html.unescape(row["title"]),
            "text": row.get("text") or " ".join(row["sentences"]),
        }
        for row in lines(bench, name, f"{part}_corpus")
    ]


def tables_with_passages(bench):
    """Without the tables' links."""
    tables = [
        {
            "title": t["title"],
            "caption": t["section_title"],
            "header": t["header"],
            "rows": t["rows"],
        }
        for t in lines(bench, "ottqa", "tables")
    ]
    return {"tables": tables, "passages": lines(bench, "ottqa", "passages")}


def indexed(bench, name, files):
    """`files` gives the objects of each JSON Lines file, by name."""
    if not (path := bench.work / f"{name}.index").exists():
        for stem, rows in files.items():
            write_lines(bench.work / name / f"{stem}.jsonl", rows)
        kenner.index(bench.work / name, output=path)
    return kenner.open_index(path)


def office_set(part):
    """Model-written everyday documents. A right answer holds the words that a question lists."""
    folder = Path(__file__).with_name("office")
    rows = (folder / f"{part}.jsonl").read_text(encoding="utf-8").splitlines()
    return kenner.index(folder / part), [json.loads(row) for row in rows]


def text_set(bench, name, part):
    """The index of a part's own corpus, and its questions."""
    index = indexed(bench, f"{name}-{part}", {"passages": passages(bench, name, part)})
    return index, text_questions(bench, name, part)


def training_set(bench):
    """One index of both training corpora, and the questions of HotpotQA and of 2WikiMultihopQA."""
    names = ("hotpotqa", "2wikimultihopqa")
    index = indexed(bench, "training", {name: passages(bench, name, "train") for name in names})
    return index, *(text_questions(bench, name, "train") for name in names)


def text_questions(bench, name, part):
    return [
        {
            "question": row["question"],
            "answers": [row["answer"]],
            "evidence": list(map(html.unescape, row["supporting_titles"])),
        }
        for row in lines(bench, name, part)
    ]


def table_set(bench, part):
    tables = {table["id"]: table for table in lines(bench, "ottqa", "tables")}

    def heading(table):
        return ", ".join(dict.fromkeys(filter(None, (table["title"], table["section_title"]))))

    return indexed(bench, "ottqa", tables_with_passages(bench)), [
        {
            "question": row["question"],
            "answers": [row["answer"]],
            "evidence": [heading(tables[row["table_id"]])],
        }
        for row in lines(bench, "ottqa", part)
    ]


def tenfold(bench):
    """Every corpus here, made up to ten times HotpotQA's words with passages of drawn sentences."""

    def words(row):
        if "text" in row:
            return len(f"{row['title']} {row['text']}".split())
        heading = " ".join([row["title"], row["caption"], *row["header"]])
        return sum(len(" ".join([heading, *cells]).split()) for cells in row["rows"])

    files = {f"{name}-{part}": passages(bench, name, part) for name, part in TEXT_SETS}
    files |= tables_with_passages(bench)
    wanted = 10 * sum(map(words, files["hotpotqa-dev"]))
    lacking = wanted - sum(words(row) for rows in files.values() for row in rows)
    sentences = [s for row in files["hotpotqa-dev"] for s in row["text"].split(". ")]
    rng, count = random.Random(0), 0
    while lacking > 0:
        row = {"title": f"Note {count}", "text": ". ".join(rng.sample(sentences, 4))}
        files.setdefault(f"notes-{count // 500}", []).append(row)
        lacking, count = lacking - words(row), count + 1
    return files, wanted
