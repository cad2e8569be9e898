"""Running a study: its expansion into runs, the cache, workers, scoring, tuning, tracking and DVC's stages."""
