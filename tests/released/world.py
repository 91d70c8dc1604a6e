"""The made-up data behind the released files. Changing it makes their answers stale."""

import json
from pathlib import Path
from random import Random

import polars as pl

CITIES = ("Harbour", "Desert", "Glacier", "Jungle", "Volcano", "Prairie", "Island", "Canyon")
LANGUAGES = ("Northish", "Southish", "Eastish", "Westish")
TRADES = ("baker", "pilot", "nurse")
TEAMS = [f"{colour} {kind}" for colour in ("Red", "Blue", "Green") for kind in (
    "Owls", "Foxes", "Bears", "Crows", "Hares", "Seals", "Wolves", "Moths"
)]  # fmt: skip
FIRST_NAMES = ("Ada", "Ben", "Cai", "Dov", "Eli", "Fay", "Gus", "Hal", "Ida", "Jon", "Kim", "Lea")
FIRST_NAMES += ("Max", "Nia", "Oda", "Pia", "Rex", "Sam", "Tom", "Una")
SURNAMES = ("Ash", "Birch", "Cedar", "Elm", "Fir", "Hazel", "Larch", "Maple", "Oak", "Pine")
SURNAMES += ("Rowan", "Spruce", "Teak", "Willow", "Yew", "Alder", "Beech", "Holly", "Lime", "Plum")
PEOPLE = [f"{first} {last}" for last in SURNAMES for first in FIRST_NAMES]
SENTENCES = {
    "member_of": ("{} is a member of {}.", "{} joined {} last year."),
    "works_in": ("{} works in {}.", "{} has an office in {}."),
    "speaks": ("{} speaks {}.", "{} can talk in {}."),
}
QUESTIONS = {
    "member_of": "which side does {} play for",
    "works_in": "where is the office of {}",
    "speaks": "what can {} talk in",
}


def _drawn(rng, count):
    """Only `random` is promised to give the same numbers in every Python."""
    return int(rng.random() * count)


def company(people=96):
    """(kept, hidden) facts. People mostly work in their team's city, and `likes` is half noise."""
    rng, hidden = Random(0), []
    kept = [(team, "based_in", CITIES[n % 8]) for n, team in enumerate(TEAMS)]
    for n, person in enumerate(PEOPLE[:people]):
        facts = [
            (person, "member_of", TEAMS[n % 24]),
            (person, "works_in", CITIES[n % 8 if rng.random() < 0.9 else _drawn(rng, 8)]),
            (person, "speaks", LANGUAGES[n % 4 if rng.random() < 0.7 else _drawn(rng, 4)]),
            (person, "likes", f"book {n % 6 * 4 + _drawn(rng, 4)}"),
            (person, "knows", PEOPLE[(n + 24 * (1 + _drawn(rng, 3))) % people]),
        ]
        if n % 3 == 0:
            hidden.append(facts.pop(n // 3 % 4))
        kept += facts
    return kept, hidden


def false_facts(people=96):
    stored = set(company(people)[0])
    wrong = [(person, "works_in", CITIES[(n + 3) % 8]) for n, person in enumerate(PEOPLE[:40])]
    wrong += [(person, "member_of", TEAMS[(n + 5) % 24]) for n, person in enumerate(PEOPLE[:40])]
    return [fact for fact in wrong if fact not in stored]


def entities(people=96):
    """With one more person, who has no facts."""
    rows = [(city, "city", f"a town by the {city.lower()}", None, None) for city in CITIES]
    rows += [
        (team, "team", f"a team from {CITIES[n % 8]}", None, None) for n, team in enumerate(TEAMS)
    ]
    rows += [(name, "language", "a language", None, None) for name in LANGUAGES]
    for n, person in enumerate([*PEOPLE[:people], "Zoe New"]):
        trade = TRADES[n % 3]
        rows.append((person, "person", f"a {trade} by the {CITIES[n % 8]}", trade, 20 + n % 24))
    return pl.DataFrame(rows, ["id", "types", "description", "trade", "age"], orient="row")


def careers(years=range(2000, 2014)):
    """Yearly facts that mostly persist. Whoever changes team moves to its city a year later."""
    rng, teams, facts = Random(0), {person: n % 12 for n, person in enumerate(PEOPLE[:150])}, []
    for year in years:
        facts += [(TEAMS[n], "based_in", CITIES[n % 8], year) for n in range(12)]
        for person, old in teams.items():
            teams[person] = _drawn(rng, 12) if rng.random() < 0.2 else old
            facts.append((person, "member_of", TEAMS[teams[person]], year))
            facts.append((person, "works_in", CITIES[old % 8], year))
    return facts


def stated(facts):
    """(fact, sentence), for the relations that have a wording."""
    worded = [fact for fact in facts if fact[1] in SENTENCES]
    return [(f, SENTENCES[f[1]][n % 2].format(f[0], f[2])) for n, f in enumerate(worded)]


def marked_texts(facts):
    """A person is called by first name and initial, which no entity is."""
    rows = []
    for (head, _, tail), sentence in stated(facts):
        short = head[: head.index(" ") + 2]
        text = sentence.replace(head, short)
        ends = [(0, len(short), head), (text.rindex(tail), text.rindex(tail) + len(tail), tail)]
        mentions = [dict(zip(("start", "end", "entity"), end, strict=True)) for end in ends]
        rows.append({"text": text, "mentions": mentions})
    return rows


def pairs(facts):
    return [
        {"text": text, "head": head, "tail": tail, "relation": relation}
        for (head, relation, tail), text in stated(facts)
    ]


def written(facts):
    worded = [fact for fact in facts if fact[1] in SENTENCES]
    return [{"facts": [[*f]], "text": SENTENCES[f[1]][1].format(f[0], f[2])} for f in worded]


def questions(facts):
    return [(QUESTIONS[r].format(head), [tail]) for head, r, tail in facts if r in QUESTIONS]


def documents(folder):
    """Write a page for each city and each of some teams, and a table of people."""
    (folder := Path(folder)).mkdir(exist_ok=True)
    for n, city in enumerate(CITIES):
        text = f"{city} is a town that was founded in {1801 + n}. People talk {LANGUAGES[n % 4]}."
        (folder / f"{city}.txt").write_text(text)
        text = f"# {TEAMS[n]}\n\n{TEAMS[n]} is a team from {city}. {PEOPLE[n]} leads it.\n"
        (folder / f"{TEAMS[n]}.md").write_text(text)
    rows = [(p, TEAMS[n % 8], TRADES[n % 3], 20 + n) for n, p in enumerate(PEOPLE[8:20])]
    table = pl.DataFrame(rows, ["name", "team", "trade", "age"], orient="row")
    table.write_csv(folder / "people.csv")
    return folder


def document_questions():
    rows = []
    for n, (city, team) in enumerate(zip(CITIES, TEAMS, strict=False)):
        founded = f"When was the town of the team that {PEOPLE[n]} leads founded?"
        trade = f"What is the trade of {PEOPLE[8 + n]}?"
        rows += [
            {
                "question": founded,
                "answers": [f"{1801 + n}"],
                "evidence": [team, city],
                "type": "TextQ",
            },
            {"question": trade, "answers": [TRADES[n % 3]], "evidence": [], "type": "TableQ"},
        ]
    return rows


def json_lines(path, rows):
    Path(path).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return Path(path)
