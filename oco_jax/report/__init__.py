"""Figures and tables from a result."""

import lazy_loader

# `plot` loads on first use, so that a table skips Matplotlib.
__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, submodules=["plot"])
