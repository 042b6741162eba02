"""The columnar corpus, its readers and writer, and the catalogue of public corpora."""
