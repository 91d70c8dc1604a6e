"""Each script beside a weights.json fits the weights that the file holds."""

import json

from kenner.io.weights import read_weights
from kenner.language.linking import default
from kenner.language.linking import rebuild_weights as linking
from kenner.language.relations import prototypes
from kenner.language.relations import rebuild_weights as relations

BIRTHS = {"Anna Berg": "Oslo", "Omar Costa": "Lima", "Lena Novak": "Cairo", "Ravi Weiss": "Quito"}


def written(folder, rows):
    facts, lines = folder / "facts.tsv", folder / "rows.jsonl"
    facts.write_text("".join(f"{person}\tborn_in\t{town}\n" for person, town in BIRTHS.items()))
    lines.write_text("\n".join(map(json.dumps, rows)))
    return facts, lines


def test_the_linker_learns_that_a_name_points_to_its_bearer(tmp_path):
    rows = [
        {"text": f"{name} left.", "mentions": [{"start": 0, "end": len(name), "entity": name}]}
        for name in [*BIRTHS, *BIRTHS.values()]
    ]
    weights = linking.fitted(*written(tmp_path, rows))
    assert weights.keys() == read_weights(default.WEIGHTS_FILE).keys()
    assert weights["same_name"] > 0


def test_the_extractor_learns_the_word_order_of_its_texts(tmp_path):
    rows = [{"text": f"{town} is where {person} was born."} for person, town in BIRTHS.items()]
    facts, texts = written(tmp_path, rows)
    weights, shipped = relations.fitted(facts, facts, texts), prototypes.WEIGHTS
    assert weights.keys() == shipped.keys()
    assert weights["backwards"] > shipped["backwards"]
