"""An answer from the user's language model, which must quote a passage to be believed."""

from dataclasses import dataclass

from kenner.language.answering.keywords import tokenise
from kenner.language.answering.one_hop import sentences_of
from kenner.language.answering.query import Query
from kenner.language.english import WORDS
from kenner.language.llm import LanguageModel, quoted
from kenner.support.progress import notify

SENT = 8  # chunks
_INSTRUCTION = (
    "Answer the question from the passages alone. `quote` is the sentence that gives the answer, "
    "copied word for word. `answer` is a few words of that quote, or yes or no. If no passage "
    "gives the answer, both are null."
)
_UNRELATED = -10.0  # the reranker gives about -11 to a sentence on another subject


@dataclass
class Quotation:
    quote: str | None
    answer: str | None


@dataclass(frozen=True)
class Quoted:
    answer: str | None = None  # None if the model finds none
    quote: str = ""
    chunk: int = -1


_EXAMPLE = (
    {
        "passages": ["Mill: The mill opened in 1902. It grinds rye."],
        "question": "When did it open?",
    },
    Quotation("The mill opened in 1902.", "1902"),
)


def quoted_answer(llm: LanguageModel, query: Query, chunks: list[int]) -> Quoted | None:
    """None, with a notice, if the reply cannot be used."""
    material = {"passages": query.index.full_texts(chunks), "question": query.question}
    reply = llm.reply(_INSTRUCTION, material, Quotation, examples=[_EXAMPLE], max_tokens=200)
    if reply is None:
        fault = "was malformed"
    elif not (reply.answer or "").strip():
        return Quoted()
    elif found := next(filter(None, (_checked(reply, query, chunk) for chunk in chunks)), None):
        return found
    else:
        fault = "did not quote a passage that answers the question"
    notify(f"The language model's reply {fault}, so kenner's own reader answers.")
    return None


def _checked(reply: Quotation, query: Query, chunk: int) -> Quoted | None:
    """In the passage's own words, with the quotation widened to whole sentences."""
    whole, answer = query.index[chunk], (reply.answer or "").strip()
    quote = (reply.quote or "").removeprefix(f"{whole.heading}:")
    if not (span := quoted(quote, whole.text)):
        return None
    if answer.lower().rstrip(".") in ("yes", "no") and _is_yes_or_no(query.question):
        answer = answer.lower().rstrip(".")
    elif inner := quoted(answer, words := whole.text[slice(*span)]):
        answer = words[slice(*inner)]
    else:
        return None
    sentences, end = [], 0
    for sentence in sentences_of(whole.text):
        end = (start := whole.text.index(sentence, end)) + len(sentence)
        sentences += [sentence] * (start < span[1] and end > span[0])
    # An order that a document gives can be quoted too, but it is not about the question.
    giving = [own for own in sentences if answer in own] or [" ".join(sentences)]
    if query.text_relevance(giving).max() < _UNRELATED:
        return None
    return Quoted(answer, " ".join(sentences), chunk)


def _is_yes_or_no(question: str) -> bool:
    return tokenise(question)[0] in WORDS["yes_or_no_openings"] | WORDS["auxiliaries"] | {"am"}
