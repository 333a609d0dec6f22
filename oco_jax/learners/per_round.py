"""A step size of its own for each round."""

from typing import Annotated, Any, Self

import jax.numpy as jnp
import numpy as np

from oco_jax.core.fields import Numbers
from oco_jax.core.roles import Learner, Round
from oco_jax.errors import InputError
from oco_jax.learners.checks import fixed_horizon
from oco_jax.learners.schedules import Stepped
from oco_jax.learners.wrappers import Wrapper


class PerRound(Wrapper):
    """Plays a learner with a table of step sizes, one for each round.

    In round t the learner's `step_size` is entry t of `step_sizes`, and its `schedule`, if it has one, is
    "constant". The values that the learner came with are not used. `oco.learn` can fit the table.

    Domains: the learner's.

    Bound: none.

    Reference: none.

    >>> import oco_jax as oco
    >>> game = oco.Game(oco.LinearLosses([[1.0], [1.0], [1.0]]))
    >>> float(oco.play(game, PerRound(oco.OGD(), [0.5, 0.25, 0.0])).loss)
    -1.25
    """

    learner: Learner
    step_sizes: Annotated[Any, Numbers(low=0, ranks=(1,))]

    def prepare(self, now: Round) -> Self:
        if "step_size" not in self.learner._rules:
            raise InputError(f"PerRound needs a learner with a step_size, and {type(self.learner).__name__} has none")
        if (count := np.shape(self.step_sizes)[0]) < fixed_horizon(self, now):
            raise InputError(f"PerRound: step_sizes has {count:,} entries, but the horizon is {now.horizon:,}")
        constant = {"schedule": "constant"} if isinstance(self.learner, Stepped) else {}
        return self.replace(learner=self.learner.replace(step_size=1.0, **constant).prepare(now))

    def _in(self, now: Round) -> Learner:
        return self.learner.replace(step_size=jnp.asarray(self.step_sizes)[jnp.maximum(now.t - 1, 0)])

    def init(self, now: Round) -> Any:
        return self._in(now).init(now)

    def decide(self, state: Any, now: Round) -> Any:
        return self._in(now).decide(state, now)

    def update(self, state: Any, now: Round, feedback: Any) -> Any:
        return self._in(now).update(state, now, feedback)
