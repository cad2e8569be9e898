"""MLflow, as a view of results folders. Publishing a folder again adds nothing."""
