"""Saying why a question gets no answer."""

from kenner.graph.wording import listing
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
    if len(rivals) > 1:
        choices = "; or ".join(dict.fromkeys(rivals))
        return Reply(question.text, reason=f"the question may mean {choices}. Say which.")
    if rivals:
        reason = f"the graph does not seem to hold this. The nearest that it holds is: {rivals[0]}."
        return Reply(question.text, reason=reason)
    unused = [question.tokens[place].typed for place in places(parsed.unmatched)]
    reason = "the graph holds nothing that fits what is asked."
    if unused:
        quoted = [f'"{word}"' for word in unused]
        reason = f"nothing in the graph matches {listing(quoted)}."
    named = [
        m
        for m in parsed.mentions
        if score(m.features) > POOR
        and m.nodes[0] < parser.nodes.n_entities
        and m.words & question.required
    ]
    if not named:
        return Reply(
            question.text,
            reason=reason,
            unused=unused,
        )
    entity = max(named, key=lambda m: score(m.features) + m.end - m.start).nodes[0]
    own = dict.fromkeys(map(wording.relation, parser.nodes.relations_of(entity)[0]))
    if own:
        more = ", and more" * (len(own) > _HINTS)
        reason += f" About {wording.label(entity)} it holds: {'; '.join(list(own)[:_HINTS])}{more}."
    return Reply(question.text, reason=reason, unused=unused)
