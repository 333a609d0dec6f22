"""Figures and tables from a result."""

from oco_jax.report import plot

__all__ = ["plot"]
