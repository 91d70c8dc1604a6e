"""Whether the queues' probabilities stay true while a curator who is always right works them."""

import json
import tempfile
from pathlib import Path

import numpy as np
import planted_errors as planted
from auditing import QUICK, SHARE
from harness import ROLES, table
from match_weights import reverb

import kenner
from kenner.api import searches
from kenner.api.reviewing import Review

LISTED, DECIDED = 400, 200


def review_calibration(bench):
    def rows():
        facts = bench.facts("codex-s", "train")
        for way in (planted.other_tails, planted.bystanders, planted.conflated):
            dirty, wrong = way(facts, SHARE, 0)
            false = set(wrong.select(ROLES).rows())
            model = kenner.fit(dirty, entities=bench.file("codex-s", "entities"), **QUICK)

            def is_true(row, false=false):
                return all(
                    tuple(own[role] for role in ROLES) not in false
                    for own in (row, row["twin"] or row)
                )

            yield {"queue": f"wrong: codex-s, {way.__name__}"} | _worked(model, "audit", is_true)
        graph, pairs, _ = reverb(bench.graphs.parent)
        same = {frozenset(graph.entities.at(pair)) for pair in pairs}
        model = kenner.fit(graph, **QUICK)
        figures = _worked(model, "duplicates", lambda row: {row["entity"], row["other"]} in same)
        yield {"queue": "doubled: reverb45k"} | figures

    table(f"Always deciding the first row, {DECIDED} times", rows())


def _worked(model, kind, is_true):
    with tempfile.TemporaryDirectory() as folder:
        review = Review(Path(folder) / "decisions.sqlite")
        is_audit = kind == "audit"
        found = (
            searches.wrong(review, model, None, LISTED)
            if is_audit
            else searches.doubled(review, model, LISTED)
        )
        result, seen = json.dumps({"facts": found, "top": LISTED}), []

        def rows():
            return review.queue(model, kind, result)["facts" if is_audit else "pairs"]

        first = {row["key"]: row for row in rows()}
        for _ in range(DECIDED):
            truth = is_true(row := rows()[0])
            seen.append([truth, first[row["key"]]["probability"], row["probability"]])
            review.decide_rows(model, kind, result, [row], "accept" if truth else "reject", False)
        review.decisions.close()
    unmoved = np.array([is_true(row) for row in first.values()][:DECIDED], float)
    right, before, shown = 1 - np.transpose(seen) if is_audit else np.transpose(seen)
    return {
        "right, in the search's order": int((1 - unmoved if is_audit else unmoved).sum()),
        "right, reordered": int(right.sum()),
        "expected by the search": float(before.sum()),
        "expected as shown": float(shown.sum()),
        "Brier score of the search": float(np.mean((before - right) ** 2)),
        "as shown": float(np.mean((shown - right) ** 2)),
    }
