"""A finding's leading reason without its own names, so that findings can be grouped by it."""

import re

from kenner.curation.decisions import Row

_RULE = re.compile(r'The rule "(.*)" (?:held|came true) in [\d,]+ of ')
_BROKEN = re.compile(r"(?:It|Its twin) breaks .*?: (.*?\.)(?: |$)")
_OTHERS = re.compile(r'Of the [\d,]+ others with (.*?) \(like .*?\)(, | and ")')
_SLIP = "If it is wrong, the likeliest slip is that "
_WITHOUT_A_RULE = {
    "similar": "Similar entities have it",
    "text": "The descriptions suggest it",
    "names": "The names share words",
    "attribute": "The attributes fit",
    "additions": "Facts like it were added of late",
    "repeat": "It has happened before",
    "period": "It is due",
    "activity": "Recent activity suggests it",
    "attention": "A route of earlier events leads to it",
}
_OF_PAIRS = {
    "description": "The descriptions agree",
    "attribute": "They have the same values",
    "neighbours": "They share neighbours",
    "meaning": "The names mean the same",
    "group": "Each is probably the same as a third",
}


def of_suggestion(row: Row) -> str | None:
    if not (reasons := row.get("reasons")):
        return None
    if rule := _RULE.search(reasons[0]["text"]):
        return rule[1]
    words = _WITHOUT_A_RULE.get(reasons[0]["kind"], "Other evidence")
    return f"{words} ({row['relation_label']})"


def of_suspect(row: Row) -> str:
    """A broken constraint, else what like entities have, else the likeliest slip."""
    relation = row["relation_label"]
    for reason in row.get("reasons") or ():
        if broken := _BROKEN.match(reason["text"]):
            return f"It breaks: {broken[1].removesuffix('.')}"
        if others := _OTHERS.match(reason["text"]):
            how = "hardly ever have such a fact" if others[2] == ", " else "have another answer"
            return f"Others with {others[1]} {how} ({relation})"
        if reason["kind"] == "slip":
            slip = reason["text"].removeprefix(_SLIP).removesuffix(".")
            for end in ("head", "tail"):
                slip = re.sub(f"^{re.escape(row[f'{end}_label'])} ", f"the {end} ", slip)
            return f"Perhaps {slip} ({relation})"
    return f"No clear reason ({relation})"


def of_pair(row: Row) -> str:
    for reason in row["reasons"]:
        if reason["kind"] == "name":
            return _of_names(reason["text"], row["entity_label"], row["other_label"])
        if reason["kind"] in _OF_PAIRS:
            return _OF_PAIRS[reason["kind"]]
    return "They are alike in other ways"


def _of_names(text: str, *labels: str) -> str:
    quoted = "|".join(re.escape(f'"{own}"') for own in sorted(labels, key=len, reverse=True))
    text = re.sub(f"^Both are called (?:{quoted})", "They have the same name", text)
    text = re.sub(f"^(?:{quoted}) and (?:{quoted})", "The names", text)
    return re.sub(quoted, "the other", re.sub(f"^(?:{quoted})", "One name", text)).removesuffix(".")
