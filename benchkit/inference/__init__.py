"""Generating predictions from tools and saved models."""
