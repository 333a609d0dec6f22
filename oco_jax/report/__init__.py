"""Figures and tables from a result."""
