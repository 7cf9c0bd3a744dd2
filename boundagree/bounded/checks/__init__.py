"""How well a fit describes its data: replicated scores, predictive checks and cross-validation."""
