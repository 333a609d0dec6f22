"""Adam on a learner's fields."""

from collections.abc import Callable, Iterable
from typing import Annotated, Any

import jax
import numpy as np
import optax
from jax import Array

from oco_jax.analysis.learning.fields import Fields, Values
from oco_jax.analysis.limits import Count
from oco_jax.core.fields import Numbers, rule_for
from oco_jax.core.roles import Learner
from oco_jax.errors import InputError

Rate = Annotated[Any, Numbers(low=0, high=1, strict=True)]
LEARNING_RATE = 0.1


class Descent:
    """Lowers `objective(learner, batch)`, in the caller's precision. It compiles once for batches of one shape."""

    def __init__(
        self, objective: Callable[[Learner, Any], Array], fields: Fields, iterations: int, learning_rate: float
    ) -> None:
        self.fields, self.iterations = fields, rule_for(Count).single("iterations", iterations)
        rates = optax.cosine_decay_schedule(float(rule_for(Rate).single("learning_rate", learning_rate)), iterations)
        # The slopes can shrink by orders of magnitude on the way, so Adam gets a short memory of their size.
        adam = optax.adam(rates, b1=0.8, b2=0.9)

        def step(values: Values, state: Any, batch: Any) -> tuple[Array, Values, Values, Any]:
            height, slopes = jax.value_and_grad(lambda values: objective(fields.holding(values), batch))(values)
            steps, state = adam.update(
                {x: slopes[x] * field.unit(values[x]) for x, field in fields.chosen.items()}, state
            )
            return height, slopes, {x: field.moved(values[x], steps[x]) for x, field in fields.chosen.items()}, state

        self._begin, self._step = jax.jit(adam.init), jax.jit(step)

    def check(self, batch: Any) -> None:
        """Refuse a start from which the gradient leads nowhere."""
        start, name = self.fields.start, type(self.fields.learner).__name__
        height, slopes, *_ = jax.device_get(self._step(start, self._begin(start), batch))
        if not _finite((height, slopes)):
            raise InputError(f"{name} starts where its regret or the gradient of that is not finite; start elsewhere")
        flat = [field for field in start if not slopes[field].any()]
        if flat and (self.fields.named or len(flat) == len(slopes)):
            raise InputError(
                f"the gradient in {name}'s {flat[0]} is 0, as it is for a learner that plays only vertices; "
                "`tune` needs no gradient"
            )

    def run(self, values: Values, batches: Iterable[Any]) -> tuple[Values, np.ndarray]:
        """The last values that worked, and the objective in each iteration, which is NaN where they did not."""
        working, state, heights = values, self._begin(values), np.full(self.iterations, np.nan)
        for iteration, batch in zip(range(self.iterations), batches, strict=False):
            height, _, moved, after = jax.device_get(self._step(values, state, batch))
            if _finite((height, moved)) and self._allowed(values):
                working, values, state, heights[iteration] = values, moved, after, height
            else:
                values = jax.tree.map(lambda a, b: np.asarray((a + b) / 2), working, values)
        return working, heights

    def _allowed(self, values: Values) -> bool:
        try:
            self.fields.built(values)
        except (ValueError, AssertionError):  # not only InputError, for a user's own checks
            return False
        return True


def _finite(tree: Any) -> bool:
    return all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(tree))
