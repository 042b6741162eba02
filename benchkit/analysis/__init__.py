"""Tables from per-word scores (slices, intervals, tests, ranks and error analysis), and corpus statistics."""
