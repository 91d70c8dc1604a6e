"""Generated graphs whose missing facts are known."""

import numpy as np

from kenner.graph.graph import Graph
from kenner.io.readers import read

PEOPLE, TEAMS, CITIES = 240, 30, 10
QUICK = {  # settings that are enough for graphs of this size
    "deeppath": {"episodes": 100},
    "owe": {"dimensions": 48, "map_steps": 300, "map_rate": 0.02},
    "definition-tucker": {"dimensions": 64, "layers": 1, "epochs": 15},
    "rnnlogic": {"rounds": 1, "rules": 30},
    "rnnlogic-plus": {"rounds": 1, "rules": 30, "steps": 120},
    "xerte": {"epochs": 6, "width": 32, "rate": 0.005, "batch": 32, "sampled": 6, "kept": 12},
}


PLACES = ("harbour", "desert", "glacier", "jungle", "volcano")
PLACES += ("prairie", "island", "canyon", "swamp", "castle")  # one a city
TRADES = ("baker", "pilot", "nurse")


def descriptions(ids):
    """Of the company's cities and people. A person's tells the team, and with it the city."""

    def describe(name):
        if name.startswith("city"):
            return f"the {PLACES[int(name[4:])]}"
        team = int(name[1:]) % TEAMS
        return f"{TRADES[team // CITIES]} by the {PLACES[team % CITIES]}"

    return [describe(name) for name in ids]


def company(seed=0, prefix=""):
    """People work in their team's city and mostly speak its language. `likes` is noise."""
    rng = np.random.default_rng(seed)
    facts = [(f"{prefix}team{t}", "based_in", f"{prefix}city{t % CITIES}") for t in range(TEAMS)]
    for p in range(PEOPLE):
        person, team = f"{prefix}p{p}", p % TEAMS
        language = team % 5 if rng.random() < 0.7 else rng.integers(5)
        facts += [
            (person, "member_of", f"{prefix}team{team}"),
            (person, "works_in", f"{prefix}city{team % CITIES}"),
            (person, "speaks", f"{prefix}language{language}"),
            (person, "likes", f"{prefix}book{rng.integers(40)}"),
        ]
    return facts


def hide(facts, share=0.1, seed=0):
    """Split into kept and hidden facts. Nobody loses more than one."""
    rng = np.random.default_rng(seed)
    hidden = {fact[0]: fact for fact in facts if fact[1] != "based_in" and rng.random() < share}
    return [fact for fact in facts if hidden.get(fact[0]) != fact], list(hidden.values())


def random_graph(seed, n_entities=12, n_relations=3, n_facts=40) -> Graph:
    rows = np.random.default_rng(seed).integers(
        [n_entities, n_relations, n_entities], size=(n_facts, 3)
    )
    return read([(f"e{h}", f"r{r}", f"e{t}") for h, r, t in rows])


def neighbours(graph):
    """{(entity, step): answers}, by plain loops."""
    found = {}
    for head, relation, tail in graph.facts.tolist():
        found.setdefault((head, 2 * relation), set()).add(tail)
        found.setdefault((tail, 2 * relation + 1), set()).add(head)
    return found


def careers(seed=0, people=60, years=range(2000, 2012)):
    """Yearly facts that mostly persist. Whoever changes firm moves to its city a year later."""
    rng = np.random.default_rng(seed)
    firm = rng.integers(12, size=people)
    facts = []
    for year in years:
        home = firm % 6
        firm = np.where(rng.random(people) < 0.15, rng.integers(12, size=people), firm)
        facts += [(f"firm{f}", "based_in", f"city{f % 6}", year) for f in range(12)]
        for p in range(people):
            facts += [
                (f"p{p}", "works_for", f"firm{firm[p]}", year),
                (f"p{p}", "lives_in", f"city{home[p]}", year),
            ]
    return facts
