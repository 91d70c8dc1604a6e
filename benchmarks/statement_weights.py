"""Fitting the weights with which `extract` shortlists readings, and then judges them.

Those of an untrained extractor come from the model-written sentences that are not held out, and
those of a fitted one from WebNLG's development texts.
"""

from dataclasses import replace

import extraction
import numpy as np
import polars as pl
from harness import ROLES, Bench
from sentences import graph_named, sentences, statement, statements

import kenner

# Where the fitting starts, and is drawn back to.
SHORTLIST = {"bias": -1.0, "prototype": 0.7, "common": 0.0, "backwards": 0.0, "apart": 0.0}
SHORTLIST |= {"fit": 0.8, "trigger": 2.0, "coverage": 2.0}
VERDICT = {"bias": -3.0, "support": 0.8, "prior": 0.6, "coverage": 1.0, "is_inner": 0.0}
VERDICT |= {"names_between": -1.0, "words_between": 0.0}
_FAINTEST, _PULL = 0.05, 0.5


def case(graph, extractor, texts, stated, implied):
    """A reader of the texts, and for each text the statements that it must and may give."""
    from kenner.language.documents import read_documents
    from kenner.language.linking import Linker
    from kenner.language.linking.catalogue import Catalogue
    from kenner.language.linking.lexicon import Lexicon
    from kenner.language.statements.reading import Reader
    from kenner.language.statements.shortlist import Shortlister

    catalogue, documents = Catalogue(graph), read_documents(texts)
    links = Linker.untrained().links(Lexicon(catalogue), documents)
    return Reader(Shortlister(catalogue, extractor), documents, links), stated, implied


def written_cases(bench: Bench):
    from kenner.language.relations.extractor import Extractor

    for (name,), rows in sentences("development", "tuning").group_by("graph", maintain_order=True):
        labels = ([statements(cell) for cell in rows[kind]] for kind in ("stated", "implied"))
        yield case(graph_named(bench, name), Extractor.untrained(), rows["text"].to_list(), *labels)


def webnlg_case(bench: Bench, extractor, others=300):
    """Every third category is left out of the graph, with the relations that only it has."""
    train = extraction.webnlg_items(bench, "train")
    unseen = train["category"].unique().sort()[::3].implode()
    dev, is_unseen = extraction.webnlg_items(bench, "dev"), pl.col("category").is_in(unseen)
    dev = pl.concat([dev.filter(is_unseen), dev.filter(~is_unseen).sample(others, seed=0)])
    facts = extraction.triples(train.filter(~pl.col("category").is_in(unseen)))
    kept = {r: text for r, text in extractor.descriptions.items() if r in facts["relation"]}
    graph = kenner.read(facts, entities=extraction.webnlg_names(bench))
    stated = [{statement(*fact) for fact in item} for item in dev["triples"].to_list()]
    texts = dev["references"].list.first().to_list()
    return case(graph, replace(extractor, descriptions=kept), texts, stated, [set()] * len(texts))


def shortlist_weights(cases):
    from kenner.language import choice

    tables, groups, rights = [], [], []
    for reader, stated, implied in cases:
        graph, ids = reader.shortlister.graph, pl.Series(list(reader.shortlister.wordings))
        names = graph.relations.at(graph.relations.numbers(ids), labels=True).fill_null(ids)
        for pairs, features, _ in reader.shortlister.evidence(reader.found):
            for row, one in enumerate(reader.found[n] for n in pairs):
                ends = graph.entities.shown[one.first], graph.entities.shown[one.second]
                options = [statement(a, name, b) for a, b in (ends, ends[::-1]) for name in names]
                right = np.array([option in stated[one.text] for option in options])
                if right.any() or not implied[one.text] & set(options):
                    tables.append({name: values[row].ravel() for name, values in features.items()})
                    groups.append(np.full(len(options), len(groups)))
                    rights.append(right & (right.cumsum() == 1))
    joined = {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}
    return choice.fitted(joined, np.concatenate(groups), np.concatenate(rights), SHORTLIST, _PULL)


def checked_readings(reader, stated, implied, only_new):
    """With their `support`, and whether each is `right`. Merely implied ones are left out."""
    from kenner.encoders import DEFAULT_ENTAILMENT
    from kenner.language.statements.checking import support

    graph, readings = reader.shortlister.graph, reader.shortlisted()
    readings = readings.filter(pl.col("prior") >= _FAINTEST, ~(pl.col("stored") & only_new))
    labels = graph.name(graph.number(readings), labels=True).select(ROLES).rows()
    said = [
        (statement(*fact), reader.found[n].text)
        for fact, n in zip(labels, readings["pair"], strict=True)
    ]
    readings = readings.with_columns(right=pl.Series([fact in stated[n] for fact, n in said]))
    readings = readings.filter(pl.Series([fact not in implied[n] for fact, n in said]))
    return readings.with_columns(
        support=support(readings, reader.found, reader.wordings, DEFAULT_ENTAILMENT)
    )


def verdict_weights(tables):
    """A reading that gives way to a rival is never judged, so the second fit leaves those out."""
    from kenner.language import choice
    from kenner.language.statements.checking import features, with_probabilities, without_rivals

    def weights(readings):
        rows, right = np.arange(readings.height), readings["right"].to_numpy()
        return choice.fitted(features(readings), rows, right, VERDICT, _PULL)

    first = weights(pl.concat(tables))
    return weights(pl.concat(without_rivals(with_probabilities(own, first)) for own in tables))


def fitted(cases, *, only_new):
    """A fitted extractor has learned the stored facts' own sentences, so they flatter it."""
    weights = {"shortlist": shortlist_weights(cases)}
    for reader, *_ in cases:
        reader.shortlister.weights = weights
    weights["verdict"] = verdict_weights([checked_readings(*one, only_new) for one in cases])
    return {part: {name: round(w, 2) for name, w in own.items()} for part, own in weights.items()}


def statement_weights(bench: Bench):
    """Writes the weights.json of `kenner.language.statements`."""
    from kenner.io.weights import write_weights
    from kenner.language.statements.shortlist import WEIGHTS_FILE

    extractor, _ = extraction.webnlg_extractor(bench)
    cases = {"untrained": list(written_cases(bench)), "fitted": [webnlg_case(bench, extractor)]}
    weights = {name: fitted(own, only_new=name == "fitted") for name, own in cases.items()}
    write_weights(WEIGHTS_FILE, weights)
