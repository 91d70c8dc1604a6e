"""Tables of text: their dialects and headers, and the roles of their columns."""
