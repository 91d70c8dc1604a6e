"""The SPARQL of the constraints that SHACL Core cannot state. Their names must be IRIs."""

import re

from kenner.graph import constraint as kinds
from kenner.graph.constraint import Constraint, Step, Steps
from kenner.graph.spelling import OWN_RESULT, expanded_name

# Beside a query, the constraint that it was made from, so that kenner can read it back.
RECORD = OWN_RESULT + "constraint"


def _in_full(text: str) -> str:
    return re.sub(r"\w+:\w+", lambda name: f"<{expanded_name(name[0])}>", text)


# The paths by which the readers make facts of OWL's class expressions.
_OPERAND = "owl:intersectionOf/rdf:rest*/rdf:first"
_WITHIN = _in_full(f"(rdfs:subClassOf|owl:equivalentClass?/{_OPERAND})*")
_DEFINED_BY = _in_full(f"(rdfs:subClassOf|owl:equivalentClass|{_OPERAND})/({_OPERAND})*")
_ON, _FILLER = map(_in_full, ("owl:onProperty", "owl:someValuesFrom|owl:hasValue|owl:onClass"))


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


def query_of_classes(own: Constraint) -> str:
    """For an axiom that a class breaks. A restriction that says some link exists counts as one."""

    def within(node: str, classes: tuple[str, ...], name: str) -> str:
        listed = ", ".join(f"<{one}>" for one in classes)
        return f"{node} {_WITHIN} ?{name} . FILTER (?{name} IN ({listed}))"

    links = " UNION ".join(map(_link, own.having or own.path))
    barred = own.classes if own.kind == kinds.EXCLUDED else own.apart
    if own.kind == kinds.DISJOINT:
        parts = [within("$this", own.types, name) for name in "ab"] + ["FILTER (?a != ?b)"]
    else:
        parts = [within("$this", own.types, "a") if own.types else "", links]
        parts.append(within("?value" if own.path else "$this", barred, "b"))
    shown = "$this ?value" if own.path else "$this"
    return f"SELECT DISTINCT {shown} WHERE {{ {' '.join(parts)} FILTER (isIRI($this)) }}"


def _link(step: Step) -> str:
    to_head, to_tail = f"^({_DEFINED_BY})", f"({_FILLER})"
    near, far = (to_tail, to_head) if step.inverse else (to_head, to_tail)
    restricted = f"$this ^({near}) ?limit . ?limit {_ON} <{step.predicate}> ; {far} ?value"
    return f"{{ $this {_path((step,))} ?value }} UNION {{ {restricted} }}"


def _select(pattern: str) -> str:
    return f"SELECT DISTINCT $this ?value WHERE {{ {pattern} }}"


def _path(steps: Steps) -> str:
    parts = [f"{'^' * back}<{name}>" for name, back in steps]
    return parts[0] if len(parts) == 1 and not steps[0].inverse else f"({'|'.join(parts)})"
