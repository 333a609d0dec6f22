"""Runs a function of one array on the fused engine, with one input per lane."""

import jax
import numpy as np

from oco_jax.fused import CpuKernel, Scope, Segment, Stages


def on_lanes(function, inputs):
    class Once(tuple):
        __slots__ = ()
        open = start = staticmethod(lambda *_: None)
        consume = observe = staticmethod(lambda *_: None)
        produce = staticmethod(lambda *_: (None, None))

        def note(self, carry, t):
            return function(self[0])

    jax.tree_util.register_pytree_node(Once, lambda once: (tuple(once), None), lambda _, leaves: Once(leaves))
    inputs = np.asarray(inputs)
    width = min(len(inputs), 16)
    kernel = CpuKernel(Stages(Once([jax.ShapeDtypeStruct(inputs.shape[1:], inputs.dtype)]), [Scope.ROW]), (width, 1))
    block = kernel.begin([inputs], (len(inputs) // width, 1), slots=1)
    block.advance([Segment(1, 2, 0)])
    return block.records()[0][:, 0]
