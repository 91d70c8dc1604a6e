"""Evidence sources: each proposes candidates, gives features, and gives reasons.

`base.Source` is the contract, and `ensemble/evidence.py` lists the sources. A source scores either
every entity (`dense`) or the few that it reaches (`sparse`).
"""
