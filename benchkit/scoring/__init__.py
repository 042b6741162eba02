"""Per-word scores, as a pure function of gold, predictions and rules."""
