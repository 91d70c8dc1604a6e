"""xERTE (Han et al., 2021): attention flows from the query through a growing subgraph."""
