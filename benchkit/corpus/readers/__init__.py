"""One reader for each corpus format, and the line and field parsing that they share."""
