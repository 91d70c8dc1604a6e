"""Why a stored fact is doubted, in sentences."""

from collections.abc import Callable

import numpy as np

from kenner.curation.auditing import atoms
from kenner.curation.auditing.features import Features, places_of
from kenner.curation.auditing.slips import SWAPPED, Slip
from kenner.graph.facts import both_ways
from kenner.graph.graph import Graph
from kenner.graph.wording import Reason, cite, clause, label

_SLIPS = {
    Slip.OTHER: "{end} was put in place of the right {role}",
    Slip.RARE: "{end} was put in place of the right {role}",
    Slip.NAMESAKE: "{end} was taken for another with a similar name",
    Slip.WRONG_TYPE: "{end} is the wrong kind of {role}",
    Slip.SECOND: "{end} was added beside the right {role}",
    Slip.STALE: "{end} is a stale or a near value",
}
_AGAINST = np.log(1 / 3)  # the lift from which an atom is worth telling
_FEWEST_CASES, _FEWEST_HOLDERS, _RARELY = 2, 10, 0.02


def slip_reason(graph: Graph, fact: np.ndarray, kinds: np.ndarray) -> Reason:
    kind = int(kinds.argmax())
    if kind >= SWAPPED:
        text = "head and tail were swapped" if kind == SWAPPED else "it has the wrong relation"
    else:
        end, role = (fact[0], "head") if kind % 2 else (fact[2], "tail")
        text = _SLIPS[Slip(kind // 2)].format(end=label(graph, end), role=role)
    return Reason("slip", f"If it is wrong, the likeliest slip is that {text}.")


def counts_against(features: Features, facts: np.ndarray) -> list[list[Reason]]:
    """For each stored fact: the atom that most expects another answer, and that which least
    expects the relation."""
    edges, index = both_ways(facts), features.graph.index
    is_first = index.answer_counts(edges) == 1
    found: list[dict[Callable[..., Reason], tuple[float, np.ndarray, int]]] = [{} for _ in facts]
    for own in features.atoms.counts(places_of(index, edges)):
        is_told = features.atoms.sort[own.atom] != atoms.WORDS
        lifts, fit = own.lifts(features.concentrations.of(own)), own.asked / own.holders.clip(min=1)
        unexpected = (lifts < _AGAINST) & (own.asked >= _FEWEST_CASES)
        # Having the relation is no condition, and an entity with other such facts is fit for it.
        unexpected &= own.atom != len(index.group_source) + edges[own.row, 1]
        unfit = is_first[own.row] & (fit <= _RARELY) & (own.holders >= _FEWEST_HOLDERS)
        for word, wanted, force in (
            (_other_answer, unexpected, lifts),
            (_no_answer, unfit, (own.asked + 0.5) / (own.holders + 1)),
        ):
            for entry in np.flatnonzero(wanted & is_told).tolist():
                best = found[own.row[entry] % len(facts)]
                if word not in best or force[entry] < best[word][0]:
                    best[word] = force[entry], edges[own.row[entry]], int(own.atom[entry])
    return [[word(features, *own[1:]) for word, own in best.items()] for best in found]


def _other_answer(features: Features, edge: np.ndarray, atom: int) -> Reason:
    graph, (source, directed, target) = features.graph, edge.tolist()
    holders = features.atoms.holders(atom)
    answers = {
        own: graph.index.answers(own, directed) for own in holders[holders != source].tolist()
    }
    answers = {own: given for own, given in answers.items() if len(given)}
    values, counts = np.unique(np.concatenate([*answers.values()]), return_counts=True)
    usual, same = int(values[counts.argmax()]), int(counts[values == target].sum())
    condition, grounds = _condition(features, source, atom)
    asked = clause(graph, "X", directed, "…")
    text = (
        f'Of the {len(answers):,} others with {condition} and "{asked}", '
        f'{_have(same)} "{clause(graph, "X", directed, target)}"'
    )
    if usual == target or counts.max() < 2 or (source, directed, usual) in grounds:
        return Reason("against", f"{text}.", cite(graph, grounds))
    example = next(own for own, given in answers.items() if usual in given)
    text += f', and {_have(counts.max())} "{clause(graph, "X", directed, usual)}".'
    return Reason("against", text, cite(graph, [*grounds, (example, directed, usual)]))


def _no_answer(features: Features, edge: np.ndarray, atom: int) -> Reason:
    graph, (source, directed, _) = features.graph, edge.tolist()
    others = np.setdiff1d(features.atoms.holders(atom), [source])
    queries = np.column_stack([others, np.full(len(others), directed)])
    having = int(np.count_nonzero(graph.index.answer_counts(queries)))
    condition, grounds = _condition(features, source, atom)
    text = (
        f"Of the {len(others):,} others with {condition}, "
        f'{_have(having)} any fact "{clause(graph, "X", directed, "…")}".'
    )
    return Reason("against", text, cite(graph, grounds))


def _condition(
    features: Features, source: int, atom: int
) -> tuple[str, list[tuple[int, int, int]]]:
    """What the holders of an atom have in common with `source`, and the edge that gives it that."""
    graph, index = features.graph, features.graph.index
    like, role = f"(like {label(graph, source)})", atom - len(index.group_source)
    if role >= index.n_directed:
        return f"{features.profiles.phrase(role - index.n_directed)} {like}", []
    if role >= 0:
        grounds = source, role, int(index.answers(source, role)[0])
        return f'"{clause(graph, "X", role, "…")}" {like}', [grounds]
    along, constant = int(index.group_relation[atom] ^ 1), int(index.group_source[atom])
    return f'"{clause(graph, "X", along, constant)}" {like}', [(source, along, constant)]


def _have(count: int) -> str:
    return "none has" if count == 0 else "1 has" if count == 1 else f"{count:,} have"
