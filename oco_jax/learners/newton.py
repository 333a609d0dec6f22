"""Second-order learners, whose regret is logarithmic on exp-concave losses."""

from typing import Any, ClassVar, NamedTuple, Self

import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from oco_jax.core.fields import Positive
from oco_jax.core.numerics import Total, dot, ratio
from oco_jax.core.roles import Learner, Round
from oco_jax.errors import InputError
from oco_jax.learners.checks import check_matrix_fits, check_vectors, has_reach, require
from oco_jax.losses import Prediction
from oco_jax.solvers.proximal import newton_step


class Inverse(NamedTuple):
    """The inverse of a growing matrix, as root @ root'. Unlike the inverse itself, rounding leaves that definite."""

    root: Array

    @staticmethod
    def of_ridge(ridge: Any, dim: int) -> "Inverse":
        return Inverse(jnp.eye(dim) / jnp.sqrt(ridge))

    def plus_outer(self, v: Array) -> tuple["Inverse", Array]:
        """The inverse once the matrix has gained v v', and its product with v (Potter's update)."""
        seen = dot(v, self.root)
        growth, image = 1 + dot(seen, seen), dot(self.root, seen)
        return Inverse(self.root - jnp.outer(image * (1 / (growth + jnp.sqrt(growth))), seen)), image * (1 / growth)


class ONS(Learner):
    """The online Newton step: x_{t+1} is the projection of x_t - A_t^-1 g_t / gamma in the norm of A_t.

    A_t is epsilon I plus the sum of the g_s g_s'. For losses with exp-concavity alpha, let
    gamma_0 = 1 / (1 / alpha + G D). In dimension d, the regret of every run is at most

        gamma epsilon rho^2 / 2 + d ln(1 + t G^2 / (d epsilon)) / (2 gamma) + (gamma - gamma_0)+ G^2 D^2 t / 2.

    The defaults are gamma = gamma_0 and epsilon = 1 / (gamma D)^2.

    Domains: any with a projection.

    Bound: at most (1 / alpha + G D) (1 + n ln(1 + t / n)) / 2 by default.

    Reference: Hazan, Agarwal and Kale (2007), whose gamma is smaller.

    >>> import oco_jax as oco
    >>> run = oco.play(oco.Game(oco.SyntheticRegression(dim=2)), ONS(), horizon=1000)
    >>> bool(run.regret < run.bound < 100)
    True
    """

    gamma: Positive | None = None
    epsilon: Positive | None = None

    def prepare(self, now: Round) -> Self:
        check_vectors(now)
        check_matrix_fits(self, now)
        require(self, "gamma", now, "exp_concavity", "gradient_bound", "diameter")
        require(self, "epsilon", now, "diameter")
        return self

    def _tuning(self, now: Round) -> tuple[Any, Any, Any]:
        """gamma_0, gamma and epsilon."""
        diameter, constants = jnp.asarray(now.domain.diameter(now.dim)), now.constants
        sway = constants.gradient_bound * diameter  # if it is 0, no run has regret, and any gamma will do
        safe = jnp.where(sway == 0, 1, 1 / (1 / jnp.asarray(constants.exp_concavity) + sway))
        gamma = safe if self.gamma is None else self.gamma
        epsilon = 1 / (gamma * jnp.where(diameter > 0, diameter, 1)) ** 2 if self.epsilon is None else self.epsilon
        return safe, gamma, epsilon

    def init(self, now: Round) -> tuple[Array, Array, Inverse]:
        epsilon = self._tuning(now)[2]
        return now.domain.center(now.dim), epsilon * jnp.eye(now.dim), Inverse.of_ridge(epsilon, now.dim)

    def update(self, state: Any, now: Round, gradient: Array) -> tuple[Array, Array, Inverse]:
        x, gamma, matrix = state[0], self._tuning(now)[1], state[1] + jnp.outer(gradient, gradient)
        if now.domain.nonnegative:  # such domains are flat, so a free step always leaves them
            return newton_step(now.domain, x, gradient / gamma, matrix), matrix, state[2]
        inverse, step = state[2].plus_outer(gradient)
        free = x - step * (1 / gamma)
        if now.domain.whole:
            return free, state[1], inverse
        x = lax.cond(
            now.domain.contains(free), lambda: free, lambda: newton_step(now.domain, x, gradient / gamma, matrix)
        )
        return x, matrix, inverse

    def bound(self, now: Round) -> ArrayLike:
        (safe, gamma, epsilon), squares = self._tuning(now), now.constants.gradient_bound**2 * now.t
        learning = gamma * epsilon * now.reach**2 + now.dim * jnp.log1p(squares / (now.dim * epsilon)) / gamma
        return (learning + jnp.maximum(gamma - safe, 0) * squares * now.domain.diameter(now.dim) ** 2) / 2


class VAW(Learner):
    """The Vovk-Azoury-Warmuth forecaster: ridge regression that counts this round's features before it predicts.

    It sees a_t and plays x_t = (lambda I + sum over s <= t of a_s a_s')^-1 (sum over s < t of y_s a_s), on an
    `Unconstrained` domain. For the square loss with |a| <= X and |y| <= Y, the regret of every run against
    `competitors` within U of 0 is at most lambda U^2 / 2 + d Y^2 ln(1 + t X^2 / (d lambda)) / 2.
    The default `ridge` lambda is Y^2 / U^2, or 1 if the competitors are unbounded.

    Domains: Unconstrained, under the square loss.

    Bound: Y^2 (1 + n ln(1 + t X^2 rho^2 / (n Y^2))) / 2 by default, against bounded competitors.

    Reference: Vovk (2001); Azoury and Warmuth (2001).

    >>> import oco_jax as oco
    >>> game = oco.Game(oco.Supervised([[1.0, 3.0], [1.0, 3.0]], loss="square"), oco.Unconstrained())
    >>> round(float(oco.play(game, VAW(ridge=1)).loss), 4)
    6.5
    """

    ridge: Positive | None = None

    feedback: ClassVar[Any] = "loss"

    def prepare(self, now: Round) -> Self:
        check_matrix_fits(self, now)
        if not (isinstance(now.any_loss, Prediction) and now.any_loss.form == "quadratic"):
            raise InputError('VAW needs predictions under the square loss, as from Supervised with loss "square"')
        if not now.domain.whole:
            raise InputError("VAW plays on an Unconstrained domain; give the bounded set as the game's `competitors`")
        if has_reach(now):
            require(self, "ridge", now, "target_bound")
        return self

    def _ridge(self, now: Round) -> Any:
        if self.ridge is not None or not has_reach(now):
            return 1.0 if self.ridge is None else self.ridge
        tuned = ratio(now.constants.target_bound, now.reach) ** 2
        return jnp.where(tuned > 0, tuned, 1)

    def init(self, now: Round) -> tuple[Inverse, Total]:
        if now.context is None:
            raise InputError("VAW needs to see the features as the context")
        # The fit so far moves by its residuals. The inverse times a sum would pass on all the inverse's rounding.
        return Inverse.of_ridge(self._ridge(now), now.dim), Total.zeros(now.dim)

    def decide(self, state: tuple[Inverse, Total], now: Round) -> Array:
        fit, (_, gain) = state[1].high, state[0].plus_outer(now.context)
        return fit - gain * dot(fit, now.context)  # as if this round's target were 0

    def update(self, state: tuple[Inverse, Total], now: Round, loss: Any) -> tuple[Inverse, Total]:
        fit, (inverse, gain) = state[1], state[0].plus_outer(now.context)
        return inverse, fit.plus(gain * (loss.target - dot(fit.high, now.context)))

    def bound(self, now: Round) -> ArrayLike:
        ridge, constants = self._ridge(now), now.constants
        volume = now.dim * jnp.log1p(now.t * constants.feature_bound**2 / (now.dim * ridge))
        return (ridge * now.reach**2 + constants.target_bound**2 * volume) / 2
