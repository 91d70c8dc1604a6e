"""Saying why a question gets no answer."""

from kenner.graph.wording import listing
from kenner.language.asking.linking import Mention
from kenner.language.asking.naming import POOR
from kenner.language.asking.parser import Parsed, Parser
from kenner.language.asking.reply import Reply
from kenner.language.asking.scoring import score
from kenner.language.asking.understanding import Meaning
from kenner.language.asking.wording import Wording
from kenner.language.asking.words import places

_HINTS = 12
_RIVAL = 0.12  # the least probability of a reading that is worth telling


def refusal(parser: Parser, parsed: Parsed, meanings: list[Meaning]) -> Reply:
    question, wording = parsed.question, Wording(parser.schema)
    rivals = [wording.reading(*m.reading[:2]) for m in meanings[:3] if m.probability > _RIVAL]
    if len(rivals := list(dict.fromkeys(rivals))) > 1:
        choices = "; or ".join(rivals)
        return Reply(question.text, reason=f"the question may mean {choices}. Say which.")
    if rivals:
        reason = f"the question is not surely understood. The nearest reading is: {rivals[0]}."
        return Reply(question.text, reason=reason)
    unmatched = [question.tokens[place] for place in places(parsed.unmatched)]
    unused = [token.typed for token in unmatched]
    reason = "no reading of the question fits the graph."
    if unused:
        quoted = [f'"{word}"' for word in unused]
        reason = f"nothing in the graph matches {listing(quoted)}."
    for token in unmatched:
        if (near := parser.name_near(token.folded)) is not None:
            reason += f" It has {wording.label(near)}."
    return Reply(question.text, reason=reason + _holdings(parser, parsed, wording), unused=unused)


def _holdings(parser: Parser, parsed: Parsed, wording: Wording) -> str:
    """What could be asked instead about the entity that the question names."""
    named = [
        mention
        for mention in parsed.mentions
        if score(mention.features) > POOR
        and mention.nodes[0] < parser.nodes.n_entities
        and mention.words & parsed.question.required
        and (mention.is_whole or not _is_in_a_longer_name(mention, parsed))
    ]
    if not named:
        return ""
    as_typed = [own for own in named if "other_name" not in dict(own.features)]
    entity = max(as_typed or named, key=lambda m: score(m.features) + m.end - m.start).nodes[0]
    own = list(dict.fromkeys(map(wording.relation, parser.nodes.relations_of(entity)[0])))
    listed = "; ".join(own[:_HINTS]) + ", and more" * (len(own) > _HINTS)
    return f" About {wording.label(entity)} it holds: {listed}." if own else ""


def _is_in_a_longer_name(mention: Mention, parsed: Parsed) -> bool:
    """Any question's first word has a capital."""
    tokens = parsed.question.tokens
    beside = (place for place in (mention.start - 1, mention.end) if 0 < place < len(tokens))
    return any(tokens[place].typed[:1].isupper() for place in beside)
