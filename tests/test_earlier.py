"""`fit --earlier`, and the evidence from names and from additions."""

import itertools
import json
import statistics
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import kenner
from kenner.api.earlier import added_since
from kenner.evaluation import splits
from kenner.evaluation.addition_splits import AdditionSplit
from kenner.graph.facts import distinct, without
from kenner.io.readers.options import DETECT
from kenner.methods.ensemble.ranking import ranker_training
from kenner.methods.ensemble.sources.additions import Additions
from kenner.methods.ensemble.sources.base import Batch, Pairs
from kenner.methods.ensemble.sources.names import NameLikeness
from kenner.methods.ensemble.sources.vocabulary import has_words
from kenner.support.errors import InputError

COLOURS = ("amber", "crimson", "golden", "indigo", "ivory", "olive", "scarlet", "silver")
COLOURS += ("teal", "violet", "copper", "maroon")
KINDS = ("beetle", "finch", "heron", "lizard", "moth", "newt", "orchid", "salmon", "spider")
KINDS += ("toad", "viper", "wasp", "walrus", "lichen")
LABELS = ["organism", *KINDS, *(f"{colour} organism" for colour in COLOURS)]
LABELS += [f"{colour} {kind}" for colour in COLOURS for kind in KINDS]
IDS = {label: f"X:{n:04}" for label, n in zip(LABELS, np.random.default_rng(0).permutation(999))}  # noqa: B905
ENTITIES = pl.DataFrame({"id": IDS.values(), "label": IDS.keys()})


def is_a(pairs):
    return [(IDS[child], "is_a", IDS[parent]) for child, parent in pairs]


# The old export files species by kind. Since then, curators have begun to file them by colour.
SPECIES = np.random.default_rng(0).permutation([*itertools.product(COLOURS, KINDS)]).tolist()
BEFORE = is_a((label, "organism") for label in LABELS[1 : 1 + len(KINDS) + len(COLOURS)])
BEFORE += is_a((f"{colour} {kind}", kind) for colour, kind in SPECIES)
BEFORE += [(IDS[" ".join(own)], "lives_in", f"Y:{n % 9}") for n, own in enumerate(SPECIES)]
BY_COLOUR = is_a((f"{colour} {kind}", f"{colour} organism") for colour, kind in SPECIES)
ADDED, LATER = BY_COLOUR[:30], BY_COLOUR[30:]


def added(graph, old):
    return sorted(graph.name(added_since(old, graph, "default", DETECT)).rows())


@pytest.fixture(scope="module")
def graph():
    return kenner.read(BEFORE + ADDED, entities=ENTITIES)


@pytest.fixture(scope="module")
def fit_and_taught(graph):
    """The model, and the queries that the first stage of its rankers learned from."""
    taught, examples = [], ranker_training.ranking_examples

    def watched(fold, warm, queries, *rest):
        taught.append(queries[:, :2])
        return examples(fold, warm, queries, *rest)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(splits, "_MOST_FOLDS", 4)
        patch.setattr(ranker_training, "ranking_examples", watched)
        return kenner.fit(graph, earlier=BEFORE), np.concatenate(taught)


@pytest.fixture(scope="module")
def adapted(fit_and_taught):
    return fit_and_taught[0]


def test_it_finds_what_curators_go_on_to_add(adapted):
    assert adapted.evaluate(LATER).mrr > 0.9
    assert adapted.report.added == len(ADDED)
    assert adapted.report.mrr > 0.5  # the later facts count as wrong there
    assert adapted.evaluate(ADDED + LATER).already_known == len(ADDED)


def test_suggestions_are_what_curators_go_on_to_add(adapted):
    found = adapted.suggest(top=50)
    assert np.mean([fact in LATER for fact in found["head", "relation", "tail"].rows()]) > 0.9
    # It expects no more than were added last time, and so stays under the truth here.
    assert 3 < found["probability"].sum() < len(ADDED)
    assert ("is_a", "incomplete") in adapted.gaps()["relation", "completeness"].rows()
    assert adapted.audit(top=3).height == 3


def test_the_reported_queries_teach_no_first_stage(graph, fit_and_taught):
    model, taught = fit_and_taught
    split = AdditionSplit.of(graph, model.method.evidence.added, 0)
    assert len(taught) > 100
    assert not split.is_reported(taught).any()
    assert model.report.questions == split.answers.group_sizes[split.reported].sum()


def test_reasons_and_shares_name_the_new_evidence(adapted):
    colour = statistics.mode(colour for colour, _ in SPECIES[: len(ADDED)])
    why = adapted.explain(*next(fact for fact in LATER if fact[2] == IDS[f"{colour} organism"]))
    assert any(f'share "{colour}"' in own.text for own in why.reasons if own.kind == "names")
    assert set(sorted(why.shares, key=why.shares.get)[-2:]) == {"names", "additions"}
    cited = {tuple(fact) for own in why.reasons if own.kind == "additions" for fact in own.facts}
    assert cited and cited <= set(ADDED)


def test_it_is_saved_updated_and_continued(adapted, tmp_path):
    adapted.save(path := tmp_path / "model.kenner")
    model, (head, relation, _) = kenner.load(path), LATER[0]
    assert model.report == adapted.report
    assert model.predict(head, relation).equals(adapted.predict(head, relation))
    new = pl.DataFrame({"id": ["X:new"], "label": ["teal otter"]})
    model.update([("X:new", "is_a", IDS["walrus"])], entities=new, retract=ADDED[:1])
    continued = kenner.fit(start=model)
    assert continued.predict("X:new", "is_a")["entity"][0] == IDS["teal organism"]
    assert added(kenner.read(BEFORE + BY_COLOUR), path) == sorted(LATER)


def test_a_plain_fit_reads_names_and_allows_for_links_that_break_the_pattern(monkeypatch, tmp_path):
    monkeypatch.setattr(splits, "_MOST_FOLDS", 2)
    kenner.fit(BEFORE + ADDED, entities=ENTITIES).save(path := tmp_path / "model.kenner")
    method = kenner.load(path).method
    assert method.evidence.reads_names
    ranker, queries = method.learned.warm.ranker, method.graph.index.queries[::40]
    found = method.evidence.warm.examine(queries)
    hedged, plain = (np.exp(own.log_shares(found)) for own in (ranker, replace(ranker, hedge=0)))
    np.testing.assert_allclose(hedged.sum(axis=1), 1, atol=1e-3)
    assert (hedged >= (1 - ranker.hedge) * plain - 1e-6).all()
    assert np.abs(hedged - plain).max() > 0.05


def test_additions_leave_no_need_to_hedge(adapted):
    assert adapted.method.learned.warm.ranker.hedge == 0


def test_ids_that_are_not_words_are_not_read(model):
    assert not any(
        name.startswith(("names.", "additions.")) for name in model.method.evidence.warm.features
    )


def test_the_command_says_what_it_measured(cli, adapted, tmp_path, monkeypatch):
    given = {}
    monkeypatch.setattr(kenner, "fit", lambda *_, **flags: given.update(flags) or adapted)
    arguments = "fit", "new.csv", "--earlier", "old.csv", "-o", tmp_path / "model.kenner"
    assert "questions about facts added since the earlier export" in cli(*arguments).out
    assert str(given["earlier"]) == "old.csv"
    assert json.loads(cli(*arguments, "--json").out)["added"] == len(ADDED)


def test_new_entities_and_removed_facts_are_counted_apart(caplog):
    new = [("X:new", "is_a", IDS["newt"]), (IDS["newt"], "eats", IDS["moth"])]
    gone = [("X:gone", "is_a", IDS["newt"]), (IDS["newt"], "is_a", IDS["toad"])]
    assert added(kenner.read(BEFORE + ADDED + new), BEFORE + gone) == sorted(ADDED)
    assert "are only evidence: 2." in caplog.text
    assert "removed teach nothing: 2." in caplog.text


def test_labels_may_stand_for_ids_on_either_side(graph):
    labels = {id: label for label, id in IDS.items()}

    def by_label(facts):
        return [(labels[head], relation, labels.get(tail, tail)) for head, relation, tail in facts]

    assert added(graph, by_label(BEFORE)) == sorted(ADDED)
    old = kenner.read(BEFORE, entities=ENTITIES)
    assert added(kenner.read(by_label(BEFORE + ADDED)), old) == sorted(by_label(ADDED))


def test_with_no_additions_it_is_measured_on_random_facts(graph, caplog, monkeypatch):
    monkeypatch.setattr(splits, "_MOST_FOLDS", 4)
    model = kenner.fit(graph, earlier=graph)
    assert "facts held out at random" in caplog.text
    assert model.report.added is None
    assert model.report.mrr > 0.5


@pytest.mark.parametrize(
    ("facts", "flags", "message"),
    [
        (BEFORE, {"method": "complex"}, "does not take --earlier"),
        ([("a", "b", "c")], {}, "shares no fact"),
        (
            pl.DataFrame(
                [(*own, n) for n, own in enumerate(BEFORE)],
                ["head", "relation", "tail", "time"],
                orient="row",
            ),
            {},
            "is for undated graphs",
        ),
    ],
)
def test_what_cannot_be_done_is_refused(facts, flags, message):
    with pytest.raises(InputError, match=message):
        kenner.fit(facts, earlier=BEFORE, **flags)


def test_parts_are_disjoint_and_keep_twins_together():
    twins = ADDED + [(tail, "includes", head) for head, _, tail in ADDED]
    graph = kenner.read(BEFORE + twins)
    facts = graph.number(pl.DataFrame(twins, ["head", "relation", "tail"], orient="row"))
    split = AdditionSplit.of(graph, facts, 0)
    held = np.concatenate([part.held_out for part in split.parts()])
    assert len(held) == len(distinct(held)) == len(twins)
    assert len(split.rest.facts) == len(BEFORE)
    for rest, held_out, _ in split.parts():
        assert len(rest.facts) + len(held_out) == len(graph.facts)
        assert {*held_out[:, 0]} == {*held_out[:, 2]}


def test_a_held_out_addition_is_no_evidence(graph):
    facts = added_since(BEFORE, graph, "default", DETECT)
    rest = replace(graph, facts=without(graph.facts, facts[:9]))
    queries = graph.index_of(facts).queries
    assert np.array_equal(
        *(features(Additions(rest, own, True), queries) for own in (facts, facts[9:]))
    )


@pytest.mark.parametrize("kind", ["names", "additions"])
def test_a_query_gets_the_same_features_alone(graph, kind):
    facts = added_since(BEFORE, graph, "default", DETECT)
    source = NameLikeness(graph) if kind == "names" else Additions(graph, facts, False)
    queries = graph.index.queries[::40]
    alone = np.vstack([features(source, query[None]) for query in queries])
    assert alone.any()
    assert np.array_equal(features(source, queries), alone)


def test_no_entity_is_proposed_for_being_like_itself(graph, adapted):
    queries = graph.index.queries
    filtered = graph.settled(queries)
    proposed = np.hstack(NameLikeness(graph).score(Batch(queries, filtered)).propose(filtered))
    assert (proposed != queries[:, :1]).all()
    assert all(head != tail for head, tail in adapted.suggest(top=20)["head", "tail"].rows())


def features(source, queries):
    """Of every entity, for each query."""
    filtered = source.graph.settled(queries)
    everyone = np.broadcast_to(np.arange(filtered.shape[1]), filtered.shape)
    return source.score(Batch(queries, filtered)).features(Pairs.of(everyone, ~filtered))


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        *((opaque, False) for opaque in ("{n}", "Q{n}", "/m/0{n}x", "OMIM:{n}", "entity_{n}")),
        *((opaque, False) for opaque in ("fd19bd{n}-abcd-49a1", "http://example.org/item/{n}")),
        *((worded, True) for worded in ("{word}", "has{word}Part", "http://example.org/{word}")),
        ("{word}.n.01", True),
    ],
)
def test_only_names_that_are_words_are_read(pattern, expected):
    words = [label.title().replace(" ", "") for label in LABELS]
    ids = [pattern.format(n=n, word=word) for n, word in enumerate(words)]
    graph = kenner.read([(own, "near", ids[0]) for own in ids[1:]])
    assert has_words(graph.entities) == expected
