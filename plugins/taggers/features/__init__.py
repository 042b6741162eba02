"""Feature extraction that several built-in taggers use."""
