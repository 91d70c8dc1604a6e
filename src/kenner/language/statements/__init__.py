"""Which facts a text states: cheap evidence makes a shortlist, and an entailment model checks it."""
