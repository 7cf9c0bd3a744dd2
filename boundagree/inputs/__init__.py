"""Formula text, rating columns and design matrices."""
