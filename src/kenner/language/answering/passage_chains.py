"""The default search of passages: two hops, each sparse, dense and by the titles mentioned."""

import re
from itertools import combinations

import numpy as np

from kenner.language.answering.query import Candidates, Query
from kenner.language.indexing.chunks import PASSAGE

_EACH_SEARCH = 12  # passages that one search proposes
_FOLLOWERS = 5  # and that it proposes for the second hop
_MOST_NAMED = 30
_COMPARING = re.compile(r"\b(both|or|same|in common|between)\b|^(are|were|do|did)\b", re.I)


def passage_candidates(query: Query) -> Candidates:
    index = query.index
    if len(passages := index.numbers[PASSAGE]) < 2:
        pairs = [(n, n) for n in passages]
        return _with_features(query, pairs, {}, {}, {}) if pairs else Candidates([], {})
    named = named_passages(query, [query.question], overlapping=False)[0]
    sparse = index.best(query.bm25_scores, _EACH_SEARCH)
    proposed = np.unique([*sparse, *index.nearest(query.vector, _EACH_SEARCH), *named])
    score = 2 * query.bm25_scores[proposed] + index.similarity(query.vector, proposed)
    score += 0.3 * np.isin(proposed, list(named))
    firsts = proposed[np.argsort(-score, kind="stable")][: 2 * query.settings.beam].tolist()
    beam = firsts[: query.settings.beam]
    hop_vectors = dict(zip(beam, query.query_vectors([(first,) for first in beam]), strict=True))
    texts = [index[first].text for first in firsts]
    cited = dict(zip(firsts, named_passages(query, texts, overlapping=True), strict=True))
    pairs = list(combinations(firsts, 2))
    for first in firsts:
        followers = list(cited[first])
        if first in hop_vectors:
            followers += [
                *index.nearest(hop_vectors[first], _FOLLOWERS),
                *_sparse_followers(query, first),
            ]
        pairs += [(first, int(n)) for n in dict.fromkeys(followers) if n not in firsts]
    return _with_features(query, pairs, named, cited, hop_vectors)


def named_passages(query: Query, texts: list[str], *, overlapping: bool) -> list[dict[int, str]]:
    """For each text, the passages whose titles it has, with the words that name each."""
    hits = query.index.titles.find(texts, overlapping=overlapping)
    found: list[dict[int, str]] = [{} for _ in texts]
    for text, chunk, mention in hits.select("text", "entity", "mention").iter_rows():
        is_name = mention != mention.lower() or " " in mention or texts[text].islower()
        if is_name and chunk in query.index.numbers[PASSAGE]:
            found[text][chunk] = mention
    # A long document has one title for many passages.
    best = (sorted(own, key=lambda n: -query.bm25_scores[n])[:_MOST_NAMED] for own in found)
    return [{chunk: own[chunk] for chunk in kept} for own, kept in zip(found, best, strict=True)]


def _sparse_followers(query: Query, first: int) -> list[int]:
    """What has the rest of the question's words, with this passage's title or with its names."""
    index, chunk = query.index, query.index[first]
    rest = query.matches @ (query.matches[first] == 0).astype(np.float32)
    names = " ".join(word for word in chunk.text.split() if word[0].isupper())
    found = index.best(rest, _FOLLOWERS).tolist()
    for words in (chunk.title, names):
        bridge = index.bm25.scores(words)
        bridge[first] = 0
        joint = rest / max(rest.max(), 1e-6) + bridge / max(bridge.max(), 1e-6)
        found += index.best(joint, _FOLLOWERS).tolist()
    return found


def _with_features(
    query: Query,
    pairs: list[tuple[int, int]],
    named: dict[int, str],
    cited: dict[int, dict[int, str]],
    hop_vectors: dict[int, np.ndarray],
) -> Candidates:
    index, bm25 = query.index, query.index.bm25
    chunks, places = np.unique(pairs, return_inverse=True)
    one, two = places.T  # each (pairs,), into `chunks`
    matches, dense = query.matches[chunks], index.similarity(query.vector, chunks)
    vectors = index.vectors[chunks].astype(np.float32)
    titles = [index[chunk].title for chunk in chunks]

    # Only the terms of these passages are needed: (chunks, those terms).
    in_text = bm25.presence(index.full_texts(chunks))
    terms = np.unique(in_text.indices)
    short = (re.sub(r"\s*\(.*\)$", "", title) for title in titles)
    has, idf = in_text[:, terms].toarray(), bm25.idf(terms)
    in_title = bm25.presence(short)[:, terms].toarray() * idf
    in_title /= in_title.sum(1, keepdims=True).clip(1e-6)
    is_asked = np.isin(terms, query.terms)
    title_asked = in_title @ is_asked
    title_in = has @ in_title.T  # [a, b]: how much of b's title stands in a
    new_title_in = has @ (in_title * ~is_asked).T
    rare_shared = (has[one] * has[two] * idf * ~is_asked).max(1, initial=0)

    mentions = np.array([named.get(chunk, "") for chunk in chunks.tolist()])
    is_named = mentions != ""
    both_named = is_named[one] & is_named[two] & (mentions[one] != mentions[two])
    cites = np.array([b in cited.get(a, ()) for a, b in pairs])
    is_cited = np.array([a in cited.get(b, ()) for a, b in pairs])
    comparing = bool(_COMPARING.search(query.question))
    similarity = (vectors[one] * vectors[two]).sum(1)
    # Outside the beam there is no rebuilt query, and the two similarities stand in for it.
    next_hop = [
        hop_vectors[a] @ vectors[b] if a in hop_vectors else (dense[b] + alike) / 2
        for (a, _), b, alike in zip(pairs, two, similarity, strict=True)
    ]
    bm25_scores, together = matches.sum(1), np.maximum(matches[one], matches[two])
    features = {
        "words_together": together.sum(1),
        "coverage": (together > 0) @ query.shares,
        "words_first": bm25_scores[one],
        "words_second": bm25_scores[two],
        "meaning_first": dense[one],
        "meaning_second": dense[two],
        "meaning_next_hop": np.array(next_hop),
        "likeness": similarity,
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
        "rare_word_shared": rare_shared / idf.max(initial=1e-6),
        "same_title": np.array(titles)[one] == np.array(titles)[two],
    }
    return Candidates([tuple(dict.fromkeys(pair)) for pair in pairs], features)
