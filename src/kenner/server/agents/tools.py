"""The tools. Their docstrings and the descriptions of their parameters are what an agent reads."""

import threading
from pathlib import Path
from typing import Annotated, Any, Literal

import polars as pl
from pydantic import Field

import kenner
from kenner.api.browsing import Browser
from kenner.api.explaining import explain, find_fact
from kenner.api.querying import Queries, unknown_names, written
from kenner.server import limits
from kenner.server.agents.replies import LONGEST_TEXT, Reply
from kenner.support.caching import cached_property
from kenner.support.errors import InputError
from kenner.support.files import stamp
from kenner.support.progress import notify

_NAME = Field(max_length=limits.NAME_CHARACTERS, description="An id, or an exact label.")
Name = Annotated[str, _NAME]
OptionalName = Annotated[str | None, _NAME]
Limit = Annotated[int, Field(ge=1, le=100, description="The most rows to give.")]
Least = Annotated[float, Field(ge=0, le=1, description="Less likely rows are left out.")]
Time = Annotated[
    str | int | None,
    Field(description="Only for a dated graph: a date or a step. By default the next one."),
]
_FIRST_OF_A_RELATION, _CITED = 5, 6
_LEAST_DUPLICATE = 0.1
_LIKELIHOODS = {
    0.9: "very likely",
    0.6: "likely",
    0.4: "uncertain",
    0.1: "unlikely",
    0: "very unlikely",
}


class _Opened:
    def __init__(self, path: Path) -> None:
        self.stamp, self.model = stamp(path), kenner.load(path)
        self.browser = Browser(self.model)

    @cached_property
    def duplicates(self) -> pl.DataFrame:
        return self.model.duplicates(min_probability=_LEAST_DUPLICATE, why=True)


class Tools:
    def __init__(self, path: Path) -> None:
        self._path, self._opened, self._turn = path, _Opened(path), threading.Lock()
        self.queries = Queries()

    @property
    def opened(self) -> _Opened:
        """The model as its file has it now."""
        with self._turn:
            if stamp(self._path) not in (None, self._opened.stamp):
                self._opened = _Opened(self._path)
            return self._opened

    def search(
        self,
        text: Annotated[
            str,
            Field(
                max_length=limits.NAME_CHARACTERS,
                description="Part of a label or an id. An empty text lists the most used names.",
            ),
        ],
        kind: Literal["entity", "relation"] = "entity",
        limit: Limit = 10,
    ) -> Reply:
        """Find entities or relations by name. Start here, to get the ids that the other tools take.

        Each match has its number of stored facts, and `sparql`: how to write it in a query. An
        `approximate` match is spelt differently from the text, and may be something else.
        """
        found = self.opened.browser.search(text, kind, limit + 1)
        matches = [
            _named(row["id"], row["label"])
            | _given(row, "description", "types", "approximate")
            | {"stored_facts": row["facts"], "sparql": written(row["id"])}
            for row in found[:limit]
        ]
        return {"matches": matches, "more": len(found) > limit}

    def facts(
        self,
        entity: Name,
        relation: OptionalName = None,
        offset: Annotated[int, Field(ge=0, lt=2**31, description="With `relation`.")] = 0,
        limit: Limit = 50,
        time: Time = None,
    ) -> Reply:
        """List what the graph stores about one entity. Nothing here is predicted.

        The facts are grouped by relation. In `tails` the entity is the head of each fact, and in
        `heads` it is the tail. `count` is the size of the whole group, of which the first few are
        listed. Give `relation` to list more of it. In a dated graph the facts are from before
        `time`, and each has the latest time at which it happened.
        """
        browser = self.opened.browser
        found, groups = browser.entity(entity, time), []
        relations = browser.graph.relations
        wanted = None if relation is None else relations.ids[relations.find(relation)]
        for group in found["groups"]:
            if wanted is None:
                rows = group["neighbours"][: min(limit, _FIRST_OF_A_RELATION)]
            elif wanted == group["relation"]:
                rows = browser.neighbours(entity, wanted, group["incoming"], time, offset, limit)
            else:
                continue
            others = [_named(row["entity"], row["label"]) | _given(row, "time") for row in rows]
            groups.append(
                {
                    "status": "stored",
                    "relation": _named(group["relation"], group["label"]),
                    "count": group["count"],
                    "heads" if group["incoming"] else "tails": others,
                }
            )
        about = _given(found, "description", "types", "attributes")
        return {"entity": _named(found["id"], found["label"]) | about, "facts": groups}

    def predict(
        self,
        relation: Name,
        head: OptionalName = None,
        tail: OptionalName = None,
        min_probability: Least = 0.1,
        limit: Limit = 10,
        time: Time = None,
    ) -> Reply:
        """Find the missing answers to (head, relation, ?) or to (?, relation, tail).

        Give `relation` and exactly one of `head` and `tail`. `stored` has the answers that the
        graph holds. `predicted` has others, which are NOT in the graph, each with the probability
        that it is true. If it is empty, no other answer reaches `min_probability`. In a dated graph
        it has forecasts for `time`.
        """
        model = self.opened.model
        stored = model.stored(head, relation, tail)
        # Answers come in the order of their share, which their probability need not follow.
        answers = model.predict(head, relation, tail, top=max(limit + 1, 25), time=time)
        chance = pl.col("probability")
        answers = answers.filter(~pl.col("known"), chance.fill_null(1) >= min_probability)
        answers = answers.sort(chance, descending=True, maintain_order=True)
        if answers["probability"].has_nulls():
            notify("The model had too little data for probabilities. These are only its guesses.")
        return _given({"time": model.time(time)}, "time") | {
            "stored_count": len(stored),
            "stored": [_answer(row) for row in stored[:limit]],
            "predicted": [_answer(row) for row in answers.head(limit).iter_rows(named=True)],
            "more_predicted": answers.height > limit,
        }

    def check(self, head: Name, relation: Name, tail: Name, time: Time = None) -> Reply:
        """Check one claim (head, relation, tail), with reasons.

        `status` is "stored" if the graph holds the claim, and "marked false" if it denies it.
        Otherwise it is "predicted": the graph does not say, and `probability` is the chance that
        the claim is true, which may be next to 0. A reason is a pattern among the stored facts
        that it cites, and no proof. It may be there even for an unlikely claim.
        """
        beliefs = self.opened.model.beliefs
        found = explain(beliefs, (head, relation, tail), time, need_reasons=False)

        def labelled(fact: list[str]) -> str:
            kinds = "entities", "relations", "entities"
            return " | ".join([*map(found.label, kinds, fact), *fact[3:]])

        status = "stored" if found.known else "predicted"
        if beliefs.graph.status(find_fact(beliefs.graph, (head, relation, tail)))[1][0]:
            status = "marked false"
        reasons = [
            {"text": why.text, "stored_facts": list(map(labelled, why.facts[:_CITED]))}
            for why in found.reasons
            if why.kind != "shares"
        ]
        claim = {"claim": labelled(found.fact), "status": status}
        if status == "predicted":
            claim["summary"] = f"The graph does not store this. {_in_words(found.probability)}"
        return claim | {"probability": found.probability, "reasons": reasons}

    def query(
        self,
        sparql: Annotated[str, Field(max_length=20_000, description="A SPARQL 1.1 query.")],
        min_probability: Annotated[
            float | None,
            Field(gt=0, le=1, description="Also give predicted answers that are this likely."),
        ] = None,
        limit: Limit = 25,
    ) -> Reply:
        """Run read-only SPARQL, for counts, joins and paths. By default it uses stored facts only.

        Write each name as `search` gives it in `sparql`, such as :New%20York or <DOID:1612>. A
        label is no name; labels are values of rdfs:label, and types of rdf:type. The prefixes :,
        rdf:, rdfs:, owl:, skos: and xsd: are declared. Entities come with their labels.

        With `min_probability`, answers that need a missing fact follow the stored ones, each with
        its probability and those facts. The query must then be a SELECT of triple patterns over
        relations, with only UNION, VALUES, MINUS, FILTER NOT EXISTS and FILTER(?a != ?b).
        """
        model, seconds = self.opened.model, limits.QUERY_SECONDS
        if min_probability is None:
            found = self.queries.first_rows(
                model.graph, sparql, count=limit + 1, longest=LONGEST_TEXT + 1, seconds=seconds
            )
            rows = [] if isinstance(found, bool) else [_stored_row(row) for row in found]
        else:
            variables, answers = self.queries.probable(
                model, [], sparql, least=min_probability, most=limit + 1, seconds=seconds
            )
            found = rows = [_query_row(variables, row) for row in answers.iter_rows(named=True)]
        if unknown := unknown_names(model.graph, sparql):
            notify(f"These are not in the graph, and match nothing: {', '.join(unknown)}.")
        if isinstance(found, bool):
            return {"status": "stored", "answer": found}
        return {"rows": rows[:limit], "more": len(rows) > limit}

    def duplicates(
        self,
        entity: OptionalName = None,
        min_probability: Annotated[
            float, Field(ge=_LEAST_DUPLICATE, le=1, description="Less likely pairs are left out.")
        ] = 0.5,
        limit: Limit = 10,
    ) -> Reply:
        """List pairs of entities that are probably one thing, in the whole graph or for one entity.

        Every pair is predicted: the graph stores the two as different entities. The likeliest come
        first, with reasons. The first call may take a while on a large graph.
        """
        opened = self.opened
        names = opened.model.graph.entities
        own = None if entity is None else names.ids[names.find(entity)]
        pairs = opened.duplicates.filter(pl.col("probability") >= min_probability)
        if own is not None:
            pairs = pairs.filter((pl.col("entity") == own) | (pl.col("other") == own))
        rows = [
            {
                "status": "predicted",
                "probability": row["probability"],
                **{end: _named(row[end], row[f"{end}_label"]) for end in ("entity", "other")},
                "reasons": [reason["text"] for reason in row["reasons"]],
            }
            for row in pairs.head(limit).iter_rows(named=True)
        ]
        return {"count": pairs.height, "pairs": rows}

    def update(
        self,
        action: Literal["add", "retract", "mark false"],
        head: Name,
        relation: Name,
        tail: Name,
        time: Annotated[str | int | None, Field(description="Only for a dated graph.")] = None,
    ) -> Reply:
        """Change one fact between known entities, in the model's file. Do so only when asked to.

        "add" stores it as true. "retract" takes it out, so that it is unknown. "mark false" takes
        it out and keeps it from being predicted. Never add a fact only because it was predicted.
        The reply is that of `check`, after the change.
        """
        model = self.opened.model
        if model.graph.time_kind and time is None:
            raise InputError("a fact of a dated graph needs its time.")
        fact = model.graph.name(find_fact(model.graph, (head, relation, tail)))
        if time is not None:
            fact = fact.with_columns(time=pl.lit(model.time(time)))
        added = [fact] if action == "add" else []
        removed: Any = {} if added else {"retract" if action == "retract" else "false": fact}
        kenner.update(self._path, *added, **removed, overrule=True, names="ids")
        return self.check(head, relation, tail, time)


def _in_words(probability: float | None) -> str:
    if probability is None:
        return "The model had too little data to judge it."
    words = next(words for least, words in _LIKELIHOODS.items() if probability >= least)
    return f"The model finds it {words}."


def _named(name: str, label: str | None) -> Reply:
    return {"id": name} | ({"label": label} if label not in (None, name) else {})


def _given(row: Reply, *keys: str) -> Reply:
    return {key: row[key] for key in keys if row.get(key)}


def _standing(row: Reply) -> Reply:
    if row["known"]:
        return {"status": "stored"}
    return {"status": "predicted", "probability": row["probability"]}


def _answer(row: Reply) -> Reply:
    return _named(row["entity"], row["label"]) | _standing(row)


def _stored_row(row: Reply) -> Reply:
    cells = {name: c if isinstance(c, str) else _named(*c) for name, c in row.items()}
    return {"status": "stored", "bindings": cells}


def _query_row(variables: list[str], row: Reply) -> Reply:
    cells = {name: _named(row["bindings"][name], row["labels"][name]) for name in variables}
    needed = [
        {key: edge[key] for key in ("head", "relation", "tail", "probability")}
        for edge in row["edges"]
        if not edge["stored"]
    ]
    return _standing(row) | {"bindings": cells} | ({"predicted_facts": needed} if needed else {})
