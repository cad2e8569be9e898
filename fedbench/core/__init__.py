"""What every other package shares: errors, array types, seeds and typed settings."""
