"""The default method: evidence sources under one ranker and one triple scorer."""
