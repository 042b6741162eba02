"""Running tools in worker processes, with resource measurement, a model cache and checkpoints."""
