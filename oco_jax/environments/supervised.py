"""Data sets of examples and targets."""

from dataclasses import field
from typing import Annotated, Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from oco_jax.core.axes import values_of
from oco_jax.core.fields import Dimension, Numbers, RealOrVector
from oco_jax.core.numerics import dot
from oco_jax.core.roles import Constants, Domain
from oco_jax.data import Data, Table
from oco_jax.data.classes import as_played, with_classes
from oco_jax.data.examples import load_examples
from oco_jax.data.scaling import Scaling
from oco_jax.data.sparse import SparseExamples
from oco_jax.data.table import Options
from oco_jax.data.targets import load_targets
from oco_jax.domains import Ball, Box, KernelBall, L1Ball, Simplex, Unconstrained
from oco_jax.environments.predicting import LINKS, AnyLoss, Predicting
from oco_jax.environments.recorded import Recorded
from oco_jax.errors import InputError
from oco_jax.losses import Linear, Prediction
from oco_jax.losses.prediction import SparsePredictions

SHORT_ROW = 256  # entries


def _classifies(loss: Any) -> bool:
    """Whether any value of the field does, so that an axis has its labels checked before a run starts."""
    return any(LINKS[name].classifies for name in values_of(loss))


def _target(targets: Table, row: Array) -> Array:
    return as_played(jnp.asarray(targets.values)[row, 0], targets)


class Examples(Recorded):
    """Holds `data` as a table with the features first and the target last, or as `SparseExamples`."""

    data: Data
    target: Any = field(default=None, kw_only=True)  # a name, or a position from 0; by default the last column
    features: Dimension | None = field(default=None, kw_only=True)  # a LIBSVM file's width, if above its last index
    scaling: Scaling | None = field(default=None, kw_only=True)  # all but "unit" look ahead

    def load_examples(self, classifies: bool) -> None:
        self.settle_options("data", "target", "features", "scaling")
        if self.target is not None:  # a NumPy integer would be a leaf
            self._hold("target", self.target.tolist() if hasattr(self.target, "tolist") else self.target, static=True)
        options = Options(self.columns, self.header, examples=True, target=self.target, features=self.features)
        data = load_examples(self.data, options._replace(scaling=self.scaling, **self.reading))
        if isinstance(data, SparseExamples):
            self._hold("data", data._replace(targets=with_classes(data.targets, classifies)), static=False)
        else:
            self._hold("data", with_classes(data, classifies), static=False)

    @property
    def is_sparse(self) -> bool:
        return isinstance(self.data, SparseExamples)

    @property
    def width(self) -> int:
        """The number of features."""
        return self.data.features.width if self.is_sparse else self.data.values.shape[1] - 1

    @property
    def rounds(self) -> int:
        return len((self.data.targets if self.is_sparse else self.data).values)

    def example(self, row: Array) -> tuple[Array, Array]:
        if self.is_sparse:  # one row at a time is dense, as a learner's decision is
            return self.data.features.dense(row), _target(self.data.targets, row)
        cells = jnp.asarray(self.data.values)[row]
        return cells[:-1], as_played(cells[-1], self.data)


class Supervised(Predicting, Examples):
    """Linear prediction on a data set: the loss of a_t . x against the target y_t.

    `data` is a LIBSVM file, a table, or a SciPy sparse matrix, alone or in a pair with its targets. Its rows are
    never sorted. `columns` picks the features, `scaling` rescales them, and `intercept` appends a 1 to them.
    For the "logistic" and "hinge" losses, the larger of two class labels is +1.

    >>> import oco_jax as oco
    >>> game = oco.Game(Supervised([[1.0, 0.5], [2.0, 1.0]], loss="absolute"))
    >>> round(float(oco.play(game, oco.Fixed(0)).regret), 4)
    1.5
    """

    loss: AnyLoss = "square"
    intercept: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self.load_examples(_classifies(self.loss))

    @property
    def dim(self) -> int:
        return self.width + self.intercept

    def _loss(self, features: Array, target: Array) -> Prediction:
        return Prediction(jnp.append(features, 1) if self.intercept else features, target, self.link)

    def loss_in(self, row: Array) -> Prediction:
        return self._loss(*self.example(row))

    @property
    def skips_zeros(self) -> bool:
        """Whether the stored entries stand for the losses, which a subclass may have changed."""
        return self.is_sparse and type(self) is Supervised

    def losses_in(self, rows: Array) -> SparsePredictions:
        return SparsePredictions(self.data.features, rows, _target(self.data.targets, rows), self.link, self.intercept)

    def constants_in(self, row: Array, domain: Domain) -> Constants:
        alike = type(domain) in (Ball, L1Ball, Box, Unconstrained) and not any(map(jnp.ndim, jax.tree.leaves(domain)))
        if not (self.skips_zeros and alike):
            return super().constants_in(row, domain)
        rows, target = self.data.features, _target(self.data.targets, row)

        def of_first(count: int) -> Constants:  # where all coordinates are alike, only the values matter
            found = self._loss(rows.entries(row, min(count, rows.longest))[1], target).constants(domain)
            return jax.tree.map(lambda x: jnp.asarray(x, float), found)

        return lax.cond(rows.length(row) <= SHORT_ROW, lambda: of_first(SHORT_ROW), lambda: of_first(rows.longest))

    def check(self, domain: Domain) -> None:
        if self.is_sparse and isinstance(domain, KernelBall):
            raise InputError(f"a KernelBall keeps its examples dense, so it needs a dense table, not {self.data!r}")

    def natural_domain(self) -> Domain:
        return Ball()


class Forecasts(Predicting, Recorded):
    """Mixing forecasts: the loss of f_t . x against the target y_t. `forecasts` has a column per expert.

    >>> import oco_jax as oco
    >>> round(float(oco.play(oco.Game(Forecasts([[0.0, 4.0]], targets=[1.0])), oco.Hedge()).regret), 4)
    0.5
    """

    forecasts: Data
    targets: Data
    loss: AnyLoss = "square"

    def __post_init__(self) -> None:
        super().__post_init__()
        self.settle_options("targets")
        targets = load_targets(self.targets, self.load("forecasts"), self.header)
        self._hold("targets", with_classes(targets, _classifies(self.loss)), static=False)

    @property
    def dim(self) -> int:
        return self.forecasts.values.shape[1]

    @property
    def rounds(self) -> int:
        return len(self.forecasts.values)

    def loss_in(self, row: Array) -> Prediction:
        return Prediction(jnp.asarray(self.forecasts.values)[row], _target(self.targets, row), self.link)

    def natural_domain(self) -> Domain:
        return Simplex()


class Hypotheses(Examples):
    """A finite class of classifiers as experts: each loses 1 when it misses an example's label.

    A hypothesis says +1 where its score is above 0. The scores come from `classifiers`, a table with a row
    of weights for each, or from `scores`, a function from the features to a vector. With neither, the class
    is the decision stumps: each feature against each of the `thresholds`, and then all their opposites.

    >>> import oco_jax as oco
    >>> float(oco.play(oco.Game(Hypotheses([[2.0, 1], [-1.0, 0], [3.0, 0]])), oco.Hedge()).best_loss)
    1.0
    """

    classifiers: Annotated[Any, Numbers(ranks=(2,))] | None = None
    scores: Any = None
    thresholds: RealOrVector = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        self.load_examples(classifies=True)
        if self.scores is not None and (self.classifiers is not None or not all(map(callable, values_of(self.scores)))):
            raise InputError("Hypotheses: scores must be a function of the features, and stands in for classifiers")
        features = self.width
        if wrong := [x.shape[1] for x in values_of(self.classifiers) if x is not None and x.shape[1] != features]:
            raise InputError(f"Hypotheses: a classifier has {wrong[0]} weights, but the data has {features} features")

    @property
    def dim(self) -> int:
        return jax.eval_shape(Hypotheses._votes, self, jax.ShapeDtypeStruct((self.width,), "f")).size

    def _votes(self, features: Array) -> Array:
        if self.scores is not None:
            return jnp.ravel(jnp.asarray(self.scores(features))) > 0
        if self.classifiers is not None:
            return dot(self.classifiers, features) > 0
        stumps = jnp.ravel(features[:, None] > jnp.atleast_1d(self.thresholds))
        return jnp.concatenate([stumps, ~stumps])

    def loss_in(self, row: Array) -> Linear:
        features, label = self.example(row)
        return Linear((1 - jnp.where(self._votes(features), label, -label)) / 2)

    def natural_domain(self) -> Domain:
        return Simplex()
