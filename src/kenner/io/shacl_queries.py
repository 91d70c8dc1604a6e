"""The SPARQL of the constraints that SHACL Core cannot state. Their names must be IRIs."""

from kenner.graph import constraint as kinds
from kenner.graph.constraint import Constraint, Steps
from kenner.graph.spelling import OWN_RESULT, expanded_name

# Beside a query, the constraint that it was made from, so that kenner can read it back.
RECORD = OWN_RESULT + "constraint"


def query_of(own: Constraint) -> str | None:
    path, other, via = map(_path, (own.path, own.other, own.via))
    is_plain = len(own.other or own.path) == 1 and not (own.other or own.path)[0].inverse
    match own.kind:
        case kinds.IRREFLEXIVE:
            return _select(f"$this {path} ?value . FILTER (sameTerm($this, ?value))")
        case kinds.ACYCLIC if not is_plain:
            return _select(f"$this {path} ?value . ?value {path}* $this")
        case kinds.EXCLUSIVE if not is_plain:
            return _select(f"$this {path} ?value . $this {other} ?value")
        case kinds.DATE_ORDER if own.source == kinds.FOUND:
            # As text, since SHACL cannot compare a date with a date and time.
            steps = f"{via}/{path}" if own.via else path
            return _select(
                f"$this {steps} ?value ; {other} ?limit . FILTER (STR(?value) > STR(?limit))"
            )
        case kinds.EVENT_ORDER:
            subject, predicate = (expanded_name(f"rdf:{role}") for role in ("subject", "predicate"))
            time = f"<{OWN_RESULT}time>"
            events = [
                f"?{name} <{subject}> $this ; <{predicate}> {steps} ; {time} ?{name}Time ."
                for name, steps in (("early", path), ("late", other))
            ]
            is_late = (
                "IF(isNumeric(?lateTime), ?earlyTime > ?lateTime, STR(?earlyTime) > STR(?lateTime))"
            )
            return f"SELECT DISTINCT $this WHERE {{ {' '.join(events)} FILTER ({is_late}) }}"
        case kinds.DETERMINES:
            rows = f"$this {path} ?key ; {other} ?value . ?key ^{path}/{other} ?usual"
            is_odd = "2 * SUM(IF(sameTerm(?usual, ?value), 1, 0)) <= COUNT(?usual)"
            return f"{_select(rows)} GROUP BY $this ?key ?value HAVING ({is_odd})"
    return None


def _select(pattern: str) -> str:
    return f"SELECT DISTINCT $this ?value WHERE {{ {pattern} }}"


def _path(steps: Steps) -> str:
    parts = [f"{'^' * back}<{name}>" for name, back in steps]
    return parts[0] if len(parts) == 1 and not steps[0].inverse else f"({'|'.join(parts)})"
