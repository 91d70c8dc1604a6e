"""GraphWriter (Koncel-Kedziorski et al., 2019), and the models that its paper compares it with."""
