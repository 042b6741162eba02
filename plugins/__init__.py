"""The built-in taggers and the adapters. They import only benchkit's public names."""
