"""Bayesian logit-normal agreement models for bounded scores."""
