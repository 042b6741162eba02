"""Device selection, batching and windowing for the taggers that use PyTorch."""
