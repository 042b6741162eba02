"""The built-in taggers, with their feature extraction and model files."""
