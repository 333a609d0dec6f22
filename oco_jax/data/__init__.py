"""Reading users' data."""

from oco_jax.data.table import Table, load_table

__all__ = ["Table", "load_table"]
