"""Evidence sources: each proposes candidates, gives features, and gives reasons."""
