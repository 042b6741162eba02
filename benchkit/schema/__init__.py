"""The run configuration, the stored records and the table schemas."""
