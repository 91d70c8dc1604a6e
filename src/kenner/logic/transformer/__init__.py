"""The Transformer of Hahn et al. (2021), which writes a trace for a formula."""
