"""RNNLogic (Qu et al., 2021): a generator of rules and a predictor, trained in turn by EM."""
