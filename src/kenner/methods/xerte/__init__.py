"""xERTE (Han et al., 2021): attention flows from the question through a growing subgraph."""
