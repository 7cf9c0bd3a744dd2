"""How a latent normal score becomes an observed one: one file and one Stan program for each way."""
