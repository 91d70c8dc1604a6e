"""What a curator works through: suggestions, audits and decisions."""
