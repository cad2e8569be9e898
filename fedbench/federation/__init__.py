"""The ways to train: centrally, each client alone, or in rounds of shared updates."""
