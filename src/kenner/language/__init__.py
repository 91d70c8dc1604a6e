"""Text in and out: linking, relation extraction, questions and descriptions."""
