"""Path rules, for any method: discovering, counting, grounding and explaining them."""
