"""The pipeline from a run configuration to scores and a run directory."""
