"""Reading, writing and migrating run directories."""
