"""From files to arrays: reading, known layouts, synthetic data and preparation."""
