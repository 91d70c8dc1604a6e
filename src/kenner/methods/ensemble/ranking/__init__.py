"""From evidence to an order and to probabilities, learned from held-out facts."""
