"""Reading users' data."""

from oco_jax.data.sources import load_table
from oco_jax.data.table import Table

__all__ = ["Table", "load_table"]
