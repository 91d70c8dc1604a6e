"""Questions in words: read each as a logical form over the graph, and run that."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from kenner.core.beliefs import checked_share
from kenner.core.records import check_top
from kenner.language.asking.answering import Answerer
from kenner.language.asking.evaluation import QuestionEvaluation, score_replies
from kenner.language.asking.examples import Questions, holds_questions, read_examples
from kenner.language.asking.execution import Execution
from kenner.language.asking.learning import learn_phrasebook
from kenner.language.asking.parser import LONGEST, MOST_WORDS, Parsed, Parser, parser_for, too_long
from kenner.language.asking.phrasebook import Phrasebook
from kenner.language.asking.proposing import proposed
from kenner.language.asking.refusing import refusal
from kenner.language.asking.reply import Reply
from kenner.language.asking.understanding import SURE, meanings
from kenner.language.llm import LanguageModel, language_model
from kenner.language.loading import loaded
from kenner.language.protocol import Completer
from kenner.support.errors import InputError
from kenner.support.files import PathLike
from kenner.support.parallel import slices
from kenner.support.progress import progress_bars, track

__all__ = [
    "Phrasebook",
    "QuestionEvaluation",
    "Reply",
    "ask",
    "ask_many",
    "evaluate_questions",
    "holds_questions",
    "learn_questions",
]

_AT_ONCE = 512
_TOO_LONG = f"a question may have up to {MOST_WORDS} words and {LONGEST} characters."


def ask(
    model: Completer,
    question: str,
    *,
    top: int = 10,
    phrasebook: Phrasebook | PathLike | None = None,
    encoder: str | None = None,
    missing: float | None = None,
    llm: LanguageModel | str | None = None,
) -> Reply:
    """The stored answers to a question in words, then the likely ones.

    `phrasebook` is what `learn_questions` gave, and `encoder` a name on the hub or a folder.
    `llm` is a language model, or its URL, which then proposes the query.
    """
    if not isinstance(question, str) or not question.strip():
        raise InputError('the question is empty. Ask one, such as "Who directed Jaws?"')
    if too_long(question):
        raise InputError(f"{_TOO_LONG} Shorten it.")
    return next(_replies(model, [question], top, phrasebook, encoder, missing, llm))


def ask_many(
    model: Completer,
    questions: Questions,
    *,
    top: int | None = 10,
    phrasebook: Phrasebook | PathLike | None = None,
    encoder: str | None = None,
    missing: float | None = None,
    llm: LanguageModel | str | None = None,
) -> Iterator[Reply]:
    """As `ask`, for a file or a list of questions, in order.

    With `top=None`, each reply lists all the stored answers, or else one guess.
    """
    texts = [example.question for example in read_examples(questions, answered=False)]
    return _replies(model, texts, top, phrasebook, encoder, missing, llm)


def learn_questions(
    model: Completer, examples: Questions, *, encoder: str | None = None
) -> Phrasebook:
    """Learn how questions are worded from examples and their answers. No paths are needed."""
    read = read_examples(examples)
    with progress_bars():
        return learn_phrasebook(parser_for(model.graph, encoder, None), read)


def evaluate_questions(
    model: Completer,
    examples: Questions,
    *,
    phrasebook: Phrasebook | PathLike | None = None,
    encoder: str | None = None,
    missing: float | None = None,
) -> QuestionEvaluation:
    """A question's set of answers is the stored ones or, if there are none, the likeliest one."""
    read = read_examples(examples)
    replies = _replies(model, [e.question for e in read], None, phrasebook, encoder, missing)
    with progress_bars():
        return score_replies(track(replies, "Answering", len(read)), read)


def _replies(
    model: Completer,
    questions: Sequence[str],
    top: int | None,
    book: Phrasebook | PathLike | None,
    encoder: str | None,
    missing: float | None,
    llm: LanguageModel | str | None = None,
) -> Iterator[Reply]:
    if top is not None:
        check_top(top)
    if missing is not None:
        checked_share(missing)  # refuses a bad share before the encoder loads
    proposer = language_model(llm)
    parser = parser_for(model.graph, encoder, loaded(book, Phrasebook.load))
    for part in slices(len(questions), _AT_ONCE):
        for text, parsed in zip(questions[part], parser.parse(questions[part]), strict=True):
            if parsed is None:
                yield Reply(
                    text, reason=_TOO_LONG if too_long(text) else "the question has no words."
                )
                continue
            own = _reply(model, parser, parsed, top, missing)
            yield (
                proposed(proposer, model, parser, parsed, own, top or 1, missing)
                if proposer
                else own
            )


def _reply(
    model: Completer, parser: Parser, parsed: Parsed, top: int | None, missing: float | None
) -> Reply:
    question, execution = parsed.question, Execution(parser.schema)
    found = meanings(parser, parsed, execution)
    if not found or found[0].probability < SURE:
        return refusal(parser, parsed, found)
    reading, share = found[0]
    answerer = Answerer(model, parser.schema, execution, top, missing)
    corrections = [
        {"typed": token.typed, "read": word}
        for place, (token, word) in enumerate(zip(question.tokens, question.words, strict=True))
        if token.folded != word and (question.required >> place & 1 or not question.is_translated)
    ]
    return replace(
        answerer.reply(question.text, reading.form, reading.asks, share), corrections=corrections
    )
