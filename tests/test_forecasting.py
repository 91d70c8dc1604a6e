"""What every forecaster must do, and the default's and the baseline's own parts."""

from functools import cache

import numpy as np
import polars as pl
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from planted import QUICK, careers

import kenner
from kenner.api.methods import FORECASTERS
from kenner.graph.past import HALF_LIVES
from kenner.graph.times import next_time
from kenner.methods.ensemble.sources.base import Pairs
from kenner.methods.xerte.network import Network, XERTESettings
from kenner.methods.xerte.sampling import LOOP, sample_edges

FACTS = careers()
EARLIER, TEST = [f for f in FACTS if f[3] < 2010], [f for f in FACTS if f[3] >= 2010]


@pytest.fixture(scope="module")
def file_of(tmp_path_factory):
    @cache
    def path_of(method):
        path = tmp_path_factory.mktemp("dated") / "careers.kenner"
        kenner.fit(EARLIER, method=method, settings=QUICK.get(method)).save(path)
        return path

    return path_of


@pytest.fixture(scope="module", params=FORECASTERS)
def path(request, file_of):
    return file_of(request.param)


@pytest.fixture
def model(path):
    return kenner.load(path)


def tail_of(head, relation, year):
    return next(f[2] for f in FACTS if (f[0], f[1], f[3]) == (head, relation, year))


@settings(max_examples=8)
@given(seed=st.integers(0, 1000), year=st.integers(2001, 2011))
def test_facts_at_or_after_a_time_never_change_its_forecast(path, seed, year):
    rng, model = np.random.default_rng(seed), kenner.load(path)
    questions = [("p1", "lives_in", "?"), ("?", "works_for", "firm2"), ("firm3", "works_for", "?")]

    def forecasts():
        return [
            one.answers for one in model.predict_many(questions, time=year, top=1000, why=False)
        ]

    before = forecasts()
    names = ["p1", "p2", "firm2", "firm3", "city1", "newcomer"]
    added = [
        (
            rng.choice(names),
            rng.choice(["lives_in", "works_for", "new"]),
            rng.choice(names),
            year + rng.integers(3),
        )
        for _ in range(40)
    ]
    gone = [fact for fact in EARLIER if fact[3] >= year and rng.random() < 0.5]
    model.update(added, retract=gone or None, options=kenner.ReadOptions(time=4))
    for old, new in zip(before, forecasts(), strict=True):
        assert old["entity"].equals(new["entity"])
        np.testing.assert_allclose(
            old[["probability", "score"]], new[["probability", "score"]], rtol=1e-6
        )


def test_a_repeat_is_a_forecast_and_no_time_means_the_next(model):
    first = model.predict("firm3", "based_in").row(0, named=True)
    assert (first["entity"], first["known"], model.time()) == ("city3", False, "2010")
    assert model.predict("p1", "lives_in").equals(model.predict("p1", "lives_in", time=2010))


def test_evaluate_ranks_as_predict_does_under_the_time_aware_filter(path, model):
    test = [fact for fact in TEST if fact[0] in ("p1", "p2", "p3", "p4", "p5", "firm1")]
    for multi_step in (True, False):
        informed, ranks = kenner.load(path), []
        if not multi_step:
            informed.update(test)
        for head, relation, tail, year in test:
            same = [f for f in test if (f[1], f[3]) == (relation, year)]
            for question, truth, others in (
                ({"head": head}, tail, [f[2] for f in same if f[0] == head]),
                ({"tail": tail}, head, [f[0] for f in same if f[2] == tail]),
            ):
                answers = informed.predict(relation=relation, top=1000, time=year, **question)
                own = answers.filter(entity=truth)["score"].item()
                rivals = answers.filter(~pl.col("entity").is_in(others))["score"]
                ranks.append(1 + (rivals > own).sum() + (rivals == own).sum() / 2)
        assert model.evaluate(test, multi_step=multi_step).mr == pytest.approx(np.mean(ranks))


def test_an_appended_day_serves_at_once(model):
    model.update([("newcomer", "lives_in", "city4", 2010)])
    assert model.time() == "2011"
    assert model.predict("newcomer", "lives_in")["entity"][0] == "city4"
    assert (
        "newcomer"
        not in model.predict(relation="lives_in", tail="city4", time=2010, top=1000)["entity"]
    )
    with pytest.raises(kenner.KennerError, match="the given ones have no times"):
        model.update([("p1", "lives_in", "city4")])


def test_score_judges_each_row_at_its_own_time(model):
    rows = [
        ("firm3", "based_in", "city3", 2010),
        ("firm3", "based_in", "Nowhere", 2010),
        ("firm3", "based_in", "city3", 2005),
        ("city3", "based_in", "firm3", 2010),
    ]
    scored = model.score(rows)
    assert scored["time"].to_list() == ["2010", "2010", "2005", "2010"]
    assert scored["known"].to_list() == [False, False, True, False]
    likely, unknown, stored, absurd = scored["probability"]
    assert absurd < 0.02 < 0.25 < likely < stored == 1
    assert unknown is None


def test_suggestions_are_for_the_next_step(model):
    found = model.suggest(top=10)
    assert len({(*row[:3], int(row[3])) for row in found.rows()} & set(TEST)) >= 8


def test_reasons_cite_earlier_stored_events_and_can_be_drawn(cli, path, tmp_path):
    city = tail_of("p1", "lives_in", 2007)
    (line,) = cli(
        "explain",
        path,
        "p1",
        "lives_in",
        city,
        "--time",
        2008,
        "--plot",
        tmp_path / "why.svg",
        "--json",
    ).lines
    cited = [(*fact[:3], int(fact[3])) for reason in line["reasons"] for fact in reason["facts"]]
    assert cited
    assert all(fact in EARLIER and fact[3] < 2008 for fact in cited)
    assert city in (tmp_path / "why.svg").read_text()


def test_the_default_beats_recurrency_where_most_facts_persist(file_of):
    ours, baseline = (
        kenner.load(file_of(name)).evaluate(TEST) for name in ("history", "recurrency")
    )
    assert ours.mrr > baseline.mrr > 0.7
    assert ours.calibration_error < 0.1


def test_a_temporal_rule_foretells_a_move(file_of):
    model = kenner.load(file_of("history"))
    moved = next(
        p
        for p in (f"p{n}" for n in range(60))
        if tail_of(p, "lives_in", 2010) not in [f[2] for f in EARLIER if f[0] == p]
    )
    first = model.predict(moved, "lives_in", why=True).row(0, named=True)
    assert first["entity"] == tail_of(moved, "lives_in", 2010)
    assert [fact[1] for fact in first["reasons"][0]["facts"]] == ["works_for", "based_in"]


def test_history_features_are_plain_decayed_counts(file_of):
    model = kenner.load(file_of("history"))
    graph, city = model.graph, tail_of("p1", "lives_in", 2003)
    hearing = model.method.at(2007).sources.examine(
        np.array([[graph.entities.find("p1"), 2 * graph.relations.find("lives_in")]])
    )
    row = hearing.features(
        Pairs(np.array([0, 1]), np.array([graph.entities.find(city)], np.int32))
    )[0]
    features = dict(zip(hearing.names, row, strict=True))
    for half_life in HALF_LIVES:

        def count(*pattern, half_life=half_life):
            matching = (
                f for f in EARLIER if all(p in (None, x) for p, x in zip(pattern, f, strict=False))
            )
            return sum(0.5 ** ((2007 - f[3]) / half_life) for f in matching if f[3] < 2007)

        assert features[f"history.same_{half_life}"] == pytest.approx(
            count("p1", "lives_in", city), 1e-4
        )
        assert features[f"history.any_{half_life}"] == pytest.approx(count("p1", None, city), 1e-4)
        share = count(None, "lives_in", city) / (count(None, "lives_in") + 1)
        assert features[f"activity.answers_step_{half_life}"] == pytest.approx(share, 1e-4)


def test_recurrency_follows_its_equations(file_of):
    model = kenner.load(file_of("recurrency"))
    model.method.chosen[:] = 0.3, 0.8
    past = [f for f in EARLIER if f[1] == "lives_in" and f[3] < 2008]
    for city, score in (
        model.predict("p1", "lives_in", time=2008, top=6).select("entity", "score").rows()
    ):
        strict = sum(2 ** (-0.3 * (2008 - f[3])) for f in past if f[::2] == ("p1", city))
        strict /= sum(2 ** (-0.3 * (2008 - year)) for year in range(2000, 2008))
        assert np.exp(score) == pytest.approx(
            0.8 * strict + 0.2 * np.mean([f[2] == city for f in past])
        )


def test_xerte_samples_recent_edges_more_often(file_of):
    method = kenner.load(file_of("recurrency")).method
    past, asked = (
        method.past(2006),
        (np.array([method.graph.entities.find("p1")]), np.array([2006])),
    )
    edges = [sample_edges(past, *asked, 1, 2.0, seed)[1][1] for seed in range(3000)]
    shares = np.bincount(past.timeline.time[edges] - 2000) / 3000
    np.testing.assert_allclose(
        shares, np.exp(np.arange(6) / 2) / np.exp(np.arange(6) / 2).sum(), atol=0.03
    )


@torch.no_grad()
def test_xerte_follows_its_equations(file_of):
    method = kenner.load(file_of("recurrency")).method
    past, line, own = method.past(2006), method.timeline, XERTESettings(width=16, sampled=4, kept=6)
    torch.manual_seed(0)
    net = Network(len(method.graph.entities), 6, own).double()
    net.static.weight.normal_()
    questions = np.array([[30, 2], [3, 1]])

    def plain(entity, step):
        def fresh(node, hop):
            timely = torch.cos((node[1] - 2006) * net.frequency + net.phase)
            state = net.join(torch.cat([net.static.weight[node[0]], timely]))
            for layer in net.onward[:hop]:
                state = torch.nn.functional.leaky_relu(layer(state))
            return state

        root, relations, hops = (entity, 2006), net.relation.weight, []
        states, attention = {root: fresh(root, 0)}, {root: 1.0}
        for hop in range(3):
            query, edges = net.of_question[hop](torch.cat([states[root], relations[step]])), []
            for v in attention:
                drawn = sample_edges(past, np.array(v[:1]), np.array(v[1:]), 4, 2.0, 0)[1]
                ends = [
                    (v, -1) if e == LOOP else ((line.target[e], line.time[e]), line.directed[e])
                    for e in drawn
                ]
                assert all(u == v or u[1] < v[1] for u, _ in ends)
                logits = []
                for u, p in ends:
                    shared = net.of_relation[hop](relations[p]) + query
                    left = (net.of_node[hop](states[v]) + shared).chunk(2)[0]
                    right = (net.of_node[hop](states.get(u, fresh(u, hop))) + shared).chunk(2)[1]
                    logits.append(left @ right)
                edges += [
                    (v, u, share)
                    for (u, _), share in zip(ends, torch.stack(logits).softmax(0), strict=True)
                ]
            hops.append(sorted(edges, key=lambda e: -e[2] * attention[e[0]])[:6])
            attention = {
                u: sum(s * attention[v] for v, w, s in hops[-1] if w == u) for _, u, _ in hops[-1]
            }
            states = {u: fresh(u, hop) for u in attention} | states
            for kept in reversed(hops if hop < 2 else []):
                heard = {
                    v: sum(s * states[u] for w, u, s in kept if w == v)
                    / sum(s for w, _, s in kept if w == v)
                    for v, _, _ in kept
                }
                states |= {v: 0.5 * states[v] + 0.5 * vector for v, vector in heard.items()}
            if hop < 2:
                states = {
                    v: torch.nn.functional.leaky_relu(net.onward[hop](h)) for v, h in states.items()
                }
                relations = net.onward[hop](relations)
        total = sum(attention.values())
        return {
            e: float(sum(a for u, a in attention.items() if u[0] == e) / total)
            for e, _ in attention
        }

    found = net(past, questions)
    for number, question in enumerate(questions):
        mine = found.reached[:, 0] == number
        assert dict(
            zip(found.reached[mine, 1], found.scores[mine].tolist(), strict=True)
        ) == pytest.approx(plain(*question))


@pytest.mark.parametrize(
    ("days", "expected"),
    [
        (["2020-01-01", "2020-01-02", "2020-01-05"], "2020-01-06"),
        (["2020-01-01", "2020-02-01", "2020-03-01"], "2020-04-01"),
        (["2019-01-01", "2020-01-01"], "2021-01-01"),
        (["2019-12-31", "2020-12-31", "2021-12-31"], "2022-12-31"),
    ],
)
def test_the_next_step_follows_the_calendar(days, expected):
    seconds = np.array([*days, expected], "datetime64[s]").astype(np.int64)
    assert next_time(seconds[:-1], "date") == seconds[-1]


def test_dates_on_the_command_line(cli, tsv, tmp_path):
    def dated(name, facts):
        return tsv(name, [(*fact[:3], f"2020-03-{fact[3] - 1990}") for fact in facts])

    model = tmp_path / "m.kenner"
    assert cli("fit", dated("train.tsv", EARLIER), "-o", model, "--json").lines[0]["mrr"] > 0.8
    ask = "predict", model, "--head", "firm3", "--relation", "based_in"
    assert cli(*ask, "--json").lines[0]["time"] == "2020-03-20"
    run = cli(*ask, "--time", "15 March 2020")
    assert ("2020-03-15" in run.out, "fair backtest" in run.err) == (True, True)
    for time, message in (
        ("2021", "must be a date"),
        ("01/02/2021", "order dmy or mdy"),
        ("2020-03-10", "nothing is known"),
    ):
        assert message in cli(*ask, "--time", time).err
    assert cli("evaluate", model, dated("test.tsv", TEST), "--json").lines[0][
        "questions"
    ] == 2 * len(TEST)
    assert "dated facts" in cli("evaluate", model, dated("test.tsv", TEST), "--no-time").err
    assert "--no-time" in cli("audit", model).err
    assert "--no-time" in cli("query", model, "SELECT ?x { ?x :based_in :city1 }").err


def test_an_undated_model_ignores_times_in_files_and_refuses_one_in_a_question(
    cli, model_file, tsv
):
    rows = tsv("rows.tsv", [("team3", "based_in", "city3", "01/02/2014")])
    assert cli("score", model_file, rows, "--json").lines[0]["known"]
    assert (
        "knows no times"
        in cli("explain", model_file, "team3", "based_in", "city3", "--time", 2014).err
    )
    assert kenner.fit(EARLIER, method="distmult", settings={"epochs": 1}).time() is None


def test_questions_with_times_of_their_own_keep_their_order(file_of):
    model, years = kenner.load(file_of("history")), [2008, 2003, 2008, 2011]
    rows = [(f"p{n}", "works_for", "?", year) for n, year in enumerate(years)]
    for one, (head, relation, _, year) in zip(model.predict_many(rows), rows, strict=True):
        assert one.time == str(year)
        assert one.answers.equals(model.predict(head, relation, time=year))


def test_repeats_beyond_the_candidates_still_come_before_strangers():
    members = [(f"p{n}", "in", f"club{n % 2}", year) for n in range(600) for year in (2001, 2002)]
    answers = kenner.fit(members).predict(relation="in", tail="club0", top=300)
    assert {int(name[1:]) % 2 for name in answers["entity"]} == {0}


def test_a_whole_day_is_forecast_as_if_the_times_of_day_were_cut_off(tmp_path, caplog):
    rng = np.random.default_rng(0)
    calls = [
        (f"ferry{n}", "calls_at", f"pier{n % 3}", f"2024-03-{day:02} {8 + n}:{rng.integers(60):02}")
        for day in range(1, 31)
        for n in range(12)
        if rng.random() < 0.8
    ]
    kenner.fit(calls).save(tmp_path / "calls.kenner")
    model, by_day = kenner.load(tmp_path / "calls.kenner"), [(*c[:3], c[3][:10]) for c in calls]
    asked = [by_day[50], ("ferry1", "calls_at", "pier1", "2024-03-31")]
    scored = model.score(asked)
    assert scored.equals(kenner.fit(by_day).score(asked))
    assert scored["known"].to_list() == [True, False]
    assert scored["probability"][1] == pytest.approx(0.8, abs=0.15)
    usual, unusual = (model.score([asked[1][:3]], time=f"2024-03-31 {h}:30") for h in (9, 15))
    assert usual["probability"].item() == pytest.approx(0.8, abs=0.15)
    assert unusual["probability"].item() < 0.1

    model.method.daily = None  # as in a file of an earlier release
    model.update(calls[:1])
    assert model.score(asked)["probability"].to_list() == [1.0, None]
    assert "a whole day gets no probability" in caplog.text
