"""Decision sets and penalties. Each projection has its own derivative rule, which is finite everywhere."""

from oco_jax.domains.ball import Ball
from oco_jax.domains.birkhoff import Birkhoff
from oco_jax.domains.box import Box
from oco_jax.domains.capped_simplex import CappedSimplex
from oco_jax.domains.ellipsoid import Ellipsoid
from oco_jax.domains.kernel_ball import KernelBall
from oco_jax.domains.l1_ball import L1Ball
from oco_jax.domains.mixtures import Mixtures
from oco_jax.domains.nuclear_ball import NuclearBall
from oco_jax.domains.paths import Paths
from oco_jax.domains.penalties import L1, ElasticNet, GroupLasso, SquaredL2
from oco_jax.domains.polyhedra import Affine, Halfspace, Polytope
from oco_jax.domains.product import Product
from oco_jax.domains.simplex import Simplex
from oco_jax.domains.spectrahedron import Spectrahedron
from oco_jax.domains.unconstrained import Unconstrained

__all__ = [
    "L1",
    "Affine",
    "Ball",
    "Birkhoff",
    "Box",
    "CappedSimplex",
    "ElasticNet",
    "Ellipsoid",
    "GroupLasso",
    "Halfspace",
    "KernelBall",
    "L1Ball",
    "Mixtures",
    "NuclearBall",
    "Paths",
    "Polytope",
    "Product",
    "Simplex",
    "Spectrahedron",
    "SquaredL2",
    "Unconstrained",
]
