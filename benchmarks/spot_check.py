"""Judge (formula, trace, kenner's verdict) rows with Spot, and print one JSON line."""

import json
import sys
from pathlib import Path

import spot

pairs = json.loads(Path(sys.argv[1]).read_text())
agreeing = 0
for formula, trace, verdict in pairs:
    allowed = spot.parse_word(trace).as_automaton()
    agreeing += verdict != allowed.intersects(spot.translate(f"!({formula})"))
satisfied = sum(verdict for _, _, verdict in pairs)
print(
    json.dumps(
        {"Spot": spot.version(), "pairs": len(pairs), "satisfied": satisfied, "agree": agreeing}
    )
)
