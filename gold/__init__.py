"""The starter corpus, the catalogue, tagsets and label rules, all as data."""
