"""Weights as evidence: recommending films from a table of ratings, beside a tuned EASE."""

import numpy as np
import polars as pl
from harness import table

import kenner

LIKED, LISTED = 4, 10
RIDGES = (10, 30, 60, 100, 160, 250, 400, 600, 1000)
# What EASE reads of a rating.
INPUTS = {
    "EASE on the ratings of 4 or more": lambda stars: stars >= LIKED,
    "EASE on all ratings, each as 1": lambda stars: stars > 0,
    "EASE on the ratings' values": lambda stars: stars / 5,
}


def split(rows, seed):
    """The rest, and a fifth of each user's high ratings."""
    rows, liked = rows.sample(fraction=1, shuffle=True, seed=seed), pl.col("rating") >= LIKED
    held = liked & (liked.cum_sum().over("userId") <= liked.sum().over("userId") // 5)
    return rows.filter(~held).sort("userId", "itemId"), rows.filter(held)


def ease(x, ridge):
    """Steck's scores, solved over the users, who are fewer than the films."""
    solved = np.linalg.solve(x @ x.T + ridge * np.eye(len(x)), x)
    return x - solved * ridge / (1 - (x * solved).sum(axis=0))


def recall(scores, seen, held):
    """The mean over users of the share of their held-out films among their first ten."""
    best = np.argpartition(np.where(seen > 0, np.inf, -scores), LISTED)[:, :LISTED]
    found, wanted = np.take_along_axis(held > 0, best, 1).sum(axis=1), (held > 0).sum(axis=1)
    return float((found[wanted > 0] / wanted[wanted > 0]).mean())


def ratings(bench):
    rows = pl.read_csv(bench.graphs.parent / "tables" / "movielens" / "ratings.csv.gz")
    users, films = (np.unique(rows[column]) for column in ("userId", "itemId"))

    def matrix(own):
        stars = np.zeros((len(users), len(films)))
        stars[users.searchsorted(own["userId"]), films.searchsorted(own["itemId"])] = own["rating"]
        return stars

    train, test = split(rows, 0)
    inner, valid = map(matrix, split(train, 1))
    seen, held = matrix(train), matrix(test)

    def baseline(name):
        x = INPUTS[name](inner).astype(float)
        ridge = max(RIDGES, key=lambda own: recall(ease(x, own), inner, valid))
        return name, recall(ease(INPUTS[name](seen).astype(float), ridge), seen, held)

    train.write_csv(path := bench.work / "ratings.csv")
    model, scores = kenner.load(bench.fit("ratings", path).path), np.zeros(seen.shape)
    (relation,) = model.graph.relations.ids
    for user, found in enumerate(
        model.predict_many([(f"user:{user}", relation, "?") for user in users], top=LISTED)
    ):
        listed = found.answers["entity"].str.strip_prefix("item:").cast(int, strict=False)
        scores[user, films.searchsorted(listed.drop_nulls())] = 1
    ours = recall(scores, seen, held)
    table(
        "A fifth of each user's high ratings",
        (
            {"method": name, "recall@10": own, "kenner over it": ours / own}
            for name, own in [("kenner", ours), *map(baseline, INPUTS)]
        ),
    )
