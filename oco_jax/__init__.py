"""Online convex optimization in JAX: write a learner once, get certified regret curves."""

import lazy_loader

# The public names are in __init__.pyi. They load on first use, so that `oco --help` skips JAX.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
