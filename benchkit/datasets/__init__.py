"""Gold, training, development and unlabelled data, with folds and overlap removal."""
