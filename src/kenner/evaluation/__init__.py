"""Every split, rank, metric and protocol: the one folder to audit for leaks."""
