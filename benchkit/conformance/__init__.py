"""Checking that a tool meets the contract of its steps on edge-case input."""
