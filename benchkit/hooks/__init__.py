"""The hook specifications, and the discovery and validation of the plugins that implement them."""
