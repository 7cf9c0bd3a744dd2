"""Agreement of whole populations of items, draw by draw."""
