"""MetaGrad, which finds out by itself how curved the losses are."""

import math
from typing import Any, ClassVar, Self

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from oco_jax.core.numerics import Total, ratio, softmax
from oco_jax.core.roles import Learner, Round
from oco_jax.learners.checks import check_matrix_fits, fixed_horizon
from oco_jax.learners.committee import LipschitzCommittee
from oco_jax.learners.mixers import log_prior
from oco_jax.losses import Linear
from oco_jax.solvers.proximal import newton_step


def _rates(index: Array, spread: Any) -> Array:
    return ratio(1 / (1 << index), 5 * spread)


class SurrogateNewton(Learner):
    """Newton steps on z + z^2, where z is `rate` times a linear loss. Its matrix is D^2 times the paper's."""

    rate: Any

    feedback: ClassVar[Any] = "loss"

    def init(self, now: Round) -> tuple[Array, Total]:
        return now.domain.center(now.dim), Total.lean(jnp.eye(now.dim))

    def update(self, state: tuple[Array, Total], now: Round, loss: Linear) -> tuple[Array, Total]:
        x, diameter = state[0], now.domain.diameter(now.dim)
        slope = diameter * self.rate * loss.slope
        matrix = state[1].plus(2 * jnp.outer(slope, slope))
        return newton_step(now.domain, x, diameter * (1 + 2 * self.rate * loss(x)) * slope, matrix.high), matrix


class TiltedWeights(Learner):
    """Exponential weights on the surrogate losses z + z^2, each weight then multiplied by its rate."""

    def init(self, now: Round) -> Total:
        return Total.lean(log_prior(now.dim) - math.log(2) * jnp.arange(now.dim))

    def decide(self, logarithms: Total, now: Round) -> Array:
        return softmax(logarithms.high)

    def update(self, logarithms: Total, now: Round, losses: Array) -> Total:
        z = _rates(jnp.arange(now.dim), now.constants.spread) * losses
        return logarithms.plus(-z - z**2)


class MetaGrad(LipschitzCommittee):
    """Mixes Newton methods with many rates, and so adapts to curvature and to easy noise with nothing to tune.

    The rates are e_i = 2^-i / (5 D G), for i from 0 to ceil(log2(T) / 2), with a prior w_i in proportion to
    1 / ((i + 1) (i + 2)). Learner i has the loss z + z^2, where z = e_i g_t . (u - x_t). This is the full-matrix
    form of 2016. With V the sum of the (g_t . (x_t - u))^2, the regret of every run is at most, for each i,

        e_i V + (rho^2 / (2 D^2) + ln(1 / w_i) + n ln(1 + 2 e_i^2 D^2 G^2 t / n) / 2) / e_i.

    The bound drawn has D^2 G^2 t for V.

    Domains: any bounded one with a projection.

    Bound: O(D G sqrt(T (n + ln ln T))).

    Reference: van Erven and Koolen (2016).

    >>> import oco_jax as oco
    >>> round(float(oco.play(oco.Game(oco.LinearLosses([[1.0], [1.0]])), MetaGrad()).loss), 4)
    -0.3455
    """

    def prepare(self, now: Round) -> Self:
        super().prepare(now)
        check_matrix_fits(self, now)
        return self

    def size(self, now: Round) -> int:
        return math.ceil(math.log2(fixed_horizon(self, now)) / 2) + 1

    def base(self, index: Array, now: Round) -> Learner:
        return SurrogateNewton(_rates(index, self.spread(now)))

    def mixer(self, now: Round) -> Learner:
        return TiltedWeights()

    def bound(self, now: Round) -> ArrayLike:
        rates = _rates(jnp.arange(self.size(now)), 1.0)  # in units of 1 / (D G)
        start = ratio(now.reach, now.domain.diameter(now.dim)) ** 2 / 2 - log_prior(len(rates))
        volume = now.dim * jnp.log1p(2 * rates**2 * now.t / now.dim) / 2
        return self.spread(now) * jnp.min(rates * now.t + (start + volume) / rates)
