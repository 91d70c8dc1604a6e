import pandas as pd
import polars as pl
import pytest

import kenner

RESULT = ["head", "relation", "tail", "probability", "known", "score"]
RESULT += ["head_label", "relation_label", "tail_label", "error"]


@pytest.fixture
def table(kept):
    rows = [*kept[:2], kept[0], ("nobody", *kept[0][1:])]
    facts = pl.DataFrame(rows, ["head", "relation", "tail"], orient="row")
    return facts.select(
        pl.Series("ticket", ["007", "008", "009", "010"]),
        pl.all(),
        pl.Series("probability", [0.25, None, 0.5, 1.5]),
        pl.Series("probability_input", ["a", None, "c", "=d"]),
        pl.Series("change", ["-1.50", "2", "3", "4"]),
        pl.Series("negated", [False, True, False, False]),
    )


def test_score_keeps_every_row_and_column(cli, model_file, table, tmp_path):
    table.write_csv(given := tmp_path / "in.csv")
    run = cli("score", model_file, given, "-o", output := tmp_path / "out.csv")
    assert "set aside" not in run.err
    scored = pl.read_csv(output, infer_schema=False)
    theirs = ["ticket", "probability_input_input", "probability_input", "change", "negated"]
    assert scored.columns == RESULT + theirs
    assert scored["probability"].to_list() == ["1.0", "1.0", "1.0", None]
    assert scored.select(theirs).rows() == [
        ("007", "0.25", "a", "-1.50", "false"),
        ("008", None, None, "2", "true"),
        ("009", "0.5", "c", "3", "false"),
        ("010", "1.5", "'=d", "4", "false"),
    ]
    lines = cli("score", model_file, given, "--json").lines
    assert [(row["ticket"], row["probability_input_input"]) for row in lines[:2]] == [
        ("007", 0.25),
        ("008", None),
    ]
    assert "010" in cli("score", model_file, given, "--why").out


@pytest.mark.parametrize("as_pandas", [False, True])
def test_a_frames_columns_keep_their_types(model, table, as_pandas):
    scored = model.score(pd.DataFrame(table.to_dict(as_series=False)) if as_pandas else table)
    assert scored.select("ticket", "negated").equals(table.select("ticket", "negated"))


def test_the_columns_stay_with_their_rows_over_batches(model, table, monkeypatch):
    monkeypatch.setattr(kenner.api.scoring, "_ROWS_AT_ONCE", 3)
    assert model.score(table)["ticket"].equals(table["ticket"])


def test_a_row_that_the_table_denies_is_scored_but_enters_no_script(model, kept, tmp_path):
    rows = [(*kept[0], 1), (*kept[1], 0)]
    scored = model.score(pl.DataFrame(rows, ["head", "relation", "tail", "label"], orient="row"))
    assert scored.select("probability", "negated", "label").rows() == [(1, False, 1), (1, True, 0)]
    assert kenner.write(scored, tmp_path / "out.sql") == 1
