"""The tool base classes that plugins implement, and the discovery and configuration of tools."""
