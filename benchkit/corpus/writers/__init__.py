"""The writers of the corpus formats other than CoNLL-U."""
