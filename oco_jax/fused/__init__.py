"""A compiler from JAX functions to native loops, with one instance per SIMD lane or GPU thread.

It emits only IEEE operations in a fixed order, so a result has the same bits on every target.
Anything it cannot compile raises `Unsupported`.
"""

from oco_jax.fused.cpu import CpuKernel
from oco_jax.fused.cuda import Cuda
from oco_jax.fused.gpu import GpuKernel
from oco_jax.fused.graph import Unsupported
from oco_jax.fused.hoisting import shared_by_rows
from oco_jax.fused.program import Once, Program, Scope, Segment, Stages
from oco_jax.fused.tracing import depends, digest
from oco_jax.fused.unrolling import written_out

__all__ = [
    "CpuKernel",
    "Cuda",
    "GpuKernel",
    "Once",
    "Program",
    "Scope",
    "Segment",
    "Stages",
    "Unsupported",
    "depends",
    "digest",
    "shared_by_rows",
    "written_out",
]
