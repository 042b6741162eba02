"""Experiments, which repeat the evaluation pipeline: training mixes, sweeps, learning curves and self-training."""
