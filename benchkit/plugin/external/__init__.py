"""Adapters that run command-line programs as tools, configured by TOML descriptions."""
