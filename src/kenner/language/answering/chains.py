"""The default search of passages: two hops, each by words, by vectors and by the titles named."""

import re
from itertools import combinations

import numpy as np

from kenner.language.answering.probe import Probe
from kenner.language.answering.ranking import Options
from kenner.language.library.units import PASSAGE

_EACH_SEARCH = 12  # passages that one search proposes
_FOLLOWERS = 5  # and that it proposes for the second hop
_MOST_NAMED = 30
_COMPARING = re.compile(r"\b(both|or|same|in common|between)\b|^(are|were|do|did)\b", re.I)


def passage_options(probe: Probe) -> Options:
    library = probe.library
    if len(passages := library.numbers[PASSAGE]) < 2:
        pairs = [(n, n) for n in passages]
        return _described(probe, pairs, {}, {}, {}) if pairs else Options([], {})
    named = _named(probe, [probe.question], overlapping=False)[0]
    proposed = np.unique(
        [
            *library.best(probe.lexical, _EACH_SEARCH),
            *library.nearest(probe.vector, _EACH_SEARCH),
            *named,
        ]
    )
    merit = 2 * probe.lexical[proposed] + library.likeness(probe.vector, proposed)
    merit += 0.3 * np.isin(proposed, list(named))
    firsts = proposed[np.argsort(-merit, kind="stable")][: 2 * probe.settings.beam].tolist()
    beam = firsts[: probe.settings.beam]
    queries = dict(zip(beam, probe.query_vectors([(first,) for first in beam]), strict=True))
    texts = [library[first].text for first in firsts]
    cited = dict(zip(firsts, _named(probe, texts, overlapping=True), strict=True))
    pairs = list(combinations(firsts, 2))
    for first in firsts:
        followers = list(cited[first])
        if first in queries:
            followers += [*library.nearest(queries[first], _FOLLOWERS), *_by_words(probe, first)]
        pairs += [(first, int(n)) for n in dict.fromkeys(followers) if n not in firsts]
    return _described(probe, pairs, named, cited, queries)


def _named(probe: Probe, texts: list[str], *, overlapping: bool) -> list[dict[int, str]]:
    """For each text, the passages whose titles it has, with the words that name each."""
    hits = probe.library.titles.find(texts, overlapping=overlapping)
    found: list[dict[int, str]] = [{} for _ in texts]
    for text, unit, mention in hits.select("text", "entity", "mention").iter_rows():
        is_name = mention != mention.lower() or " " in mention or texts[text].islower()
        if is_name and unit in probe.library.numbers[PASSAGE]:
            found[text][unit] = mention
    # A long document has one title for many passages.
    return [
        {unit: own[unit] for unit in sorted(own, key=lambda n: -probe.lexical[n])[:_MOST_NAMED]}
        for own in found
    ]


def _by_words(probe: Probe, first: int) -> list[int]:
    """What has the rest of the question's words, with this passage's title or with its names."""
    library, unit = probe.library, probe.library[first]
    rest = probe.matches @ (probe.matches[first] == 0).astype(np.float32)
    names = " ".join(word for word in unit.text.split() if word[0].isupper())
    found = library.best(rest, _FOLLOWERS).tolist()
    for words in (unit.title, names):
        bridge = library.lexicon.scores(library.lexicon.terms(words))
        bridge[first] = 0
        joint = rest / max(rest.max(), 1e-6) + bridge / max(bridge.max(), 1e-6)
        found += library.best(joint, _FOLLOWERS).tolist()
    return found


def _described(
    probe: Probe,
    pairs: list[tuple[int, int]],
    named: dict[int, str],
    cited: dict[int, dict[int, str]],
    queries: dict[int, np.ndarray],
) -> Options:
    library, lexicon = probe.library, probe.library.lexicon
    units, places = np.unique(pairs, return_inverse=True)
    one, two = places.T  # each (pairs,), into `units`
    matches, dense = probe.matches[units], library.likeness(probe.vector, units)
    vectors = library.vectors[units].astype(np.float32)
    titles = [library[unit].title for unit in units]

    # Only the terms of these passages are needed: (units, those terms).
    in_text = lexicon.presence(library.wordings(units))
    terms = np.unique(in_text.indices)
    short = (re.sub(r"\s*\(.*\)$", "", title) for title in titles)
    has, rarity = in_text[:, terms].toarray(), lexicon.rarity(terms)
    in_title = lexicon.presence(short)[:, terms].toarray() * rarity
    in_title /= in_title.sum(1, keepdims=True).clip(1e-6)
    is_asked = np.isin(terms, probe.terms)
    title_asked = in_title @ is_asked
    title_in = has @ in_title.T  # [a, b]: how much of b's title stands in a
    new_title_in = has @ (in_title * ~is_asked).T
    rare_shared = (has[one] * has[two] * rarity * ~is_asked).max(1, initial=0)

    mentions = np.array([named.get(unit, "") for unit in units.tolist()])
    is_named = mentions != ""
    both_named = is_named[one] & is_named[two] & (mentions[one] != mentions[two])
    cites = np.array([b in cited.get(a, ()) for a, b in pairs])
    is_cited = np.array([a in cited.get(b, ()) for a, b in pairs])
    comparing = bool(_COMPARING.search(probe.question))
    likeness = (vectors[one] * vectors[two]).sum(1)
    # Outside the beam there is no rebuilt query, and the two likenesses stand in for it.
    next_hop = [
        queries[a] @ vectors[b] if a in queries else (dense[b] + alike) / 2
        for (a, _), b, alike in zip(pairs, two, likeness, strict=True)
    ]
    lexical, together = matches.sum(1), np.maximum(matches[one], matches[two])
    features = {
        "words_together": together.sum(1),
        "coverage": (together > 0) @ probe.shares,
        "words_first": lexical[one],
        "words_second": lexical[two],
        "meaning_first": dense[one],
        "meaning_second": dense[two],
        "meaning_next_hop": np.array(next_hop),
        "likeness": likeness,
        "first_named": is_named[one],
        "second_named": is_named[two],
        "both_named": both_named,
        "both_named_if_comparing": both_named & comparing,
        "namesakes": is_named[one] & (mentions[one] == mentions[two]),
        "first_title_asked": title_asked[one],
        "second_title_asked": title_asked[two],
        "cites": cites,
        "is_cited": is_cited,
        "named_cites": (cites & is_named[one]) | (is_cited & is_named[two]),
        "second_title_in_first": title_in[one, two],
        "first_title_in_second": title_in[two, one],
        "bridge": np.maximum(new_title_in[one, two], new_title_in[two, one]),
        "bridge_if_comparing": np.maximum(title_in[one, two], title_in[two, one]) * comparing,
        "rare_word_shared": rare_shared / rarity.max(initial=1e-6),
        "same_title": np.array(titles)[one] == np.array(titles)[two],
    }
    return Options([tuple(dict.fromkeys(pair)) for pair in pairs], features)
