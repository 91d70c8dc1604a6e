"""Which facts a text states: cheap evidence makes a shortlist, which entailment checks."""
