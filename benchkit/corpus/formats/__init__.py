"""The corpus formats: their interface, their registry, and the built-in ones. The parsers are in ``readers``."""
