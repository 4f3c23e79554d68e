"""The model: features in, log likelihoods out, by terms that hold counts."""
