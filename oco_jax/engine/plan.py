"""From components with axes to tables of games: a row per problem and seed, a column per setting."""

import hashlib
import itertools
import math
from collections import Counter
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

import jax
import numpy as np

from oco_jax.core.axes import Axis
from oco_jax.core.component import Component
from oco_jax.core.game import Game
from oco_jax.core.roles import Learner
from oco_jax.engine.match import Match
from oco_jax.engine.prepare import dotted, prepared
from oco_jax.engine.request import DERIVED, MEANINGS, RECORDED, Request
from oco_jax.errors import InputError
from oco_jax.fused import Scope

RESERVED = {"seed", "statistic", "round", "horizon", "coordinate", *MEANINGS, *DERIVED, *RECORDED}
MAX_VARIANTS = 1000


class Dimension(NamedTuple):
    """Axes that move together. A variant needs its own compile, a problem its own comparator."""

    name: str
    kind: Literal["variant", "problem", "setting"]
    axes: dict[str, Axis]  # by dotted path
    coordinates: dict[str, Axis]  # by the name that each has in the result

    @property
    def size(self) -> int:
        return len(next(iter(self.axes.values())).values)

    @property
    def is_learners(self) -> bool:
        return all(path.startswith("learner.") for path in self.axes)


def _dimensions(tree: Any) -> list[Dimension]:
    axes = {dotted(keys): leaf for keys, leaf in jax.tree.leaves_with_path(tree) if isinstance(leaf, Axis)}
    groups: dict[str, dict[str, Axis]] = {}
    for path, axis in axes.items():
        groups.setdefault(axis.name or f".{path}", {})[path] = axis
    fields = {path: path.rpartition(".")[2] for path in axes}
    uses = Counter([*fields.values(), *RESERVED, *groups])
    titles = {
        path: field if uses[field] == 1 + (axes[path].name == field) and not field.isdigit() else path
        for path, field in fields.items()
    }
    dimensions = []
    for name, group in groups.items():
        sizes = {path: len(axis.values) for path, axis in group.items()}
        if len(set(sizes.values())) > 1:
            raise InputError(f"the axes named {name!r} move together, but their lengths differ: {sizes}")
        if name in RESERVED and name not in group:
            raise InputError(f"an axis cannot be named {name!r}: the result uses that name")
        coordinates = {titles[path]: axis for path, axis in group.items()}
        name = titles[name[1:]] if name.startswith(".") else name
        dimension = Dimension(name, "problem", group, {name: next(iter(group.values()))} | coordinates)
        if any(axis.static for axis in group.values()):
            dimension = dimension._replace(kind="variant")
        elif dimension.is_learners:
            dimension = dimension._replace(kind="setting")
        dimensions.append(dimension)
    return sorted(dimensions, key=lambda dimension: ("variant", "problem", "setting").index(dimension.kind))


def substituted(tree: Any, values: dict[str, Any], root: tuple[Any, ...] = ()) -> Any:
    """The tree with values at the given paths. A component that changes is built, and so checked, anew."""

    def visit(keys: tuple[Any, ...], node: Any) -> Any:
        here = root + keys
        if isinstance(node, Axis):
            return values.get(dotted(here), node)
        if not any(dotted(here + below) in values for below, _ in jax.tree.leaves_with_path(node)):
            return node
        places = {name: (*here, jax.tree_util.GetAttrKey(name)) for name in node._rules if name not in node._static}
        return node.replace(**{name: substituted(getattr(node, name), values, at) for name, at in places.items()})

    return jax.tree.map_with_path(visit, tree, is_leaf=lambda node: isinstance(node, Component))


def _as_numpy(path: str, leaf: Any) -> np.ndarray:
    if isinstance(leaf, jax.Array) and jax.dtypes.issubdtype(leaf.dtype, jax.dtypes.prng_key):
        raise InputError(f"{path} is a random key, which would give all seeds the same draws; use `now.key`")
    return np.asarray(leaf)


def _hashed(value: np.ndarray) -> bytes:
    return hashlib.sha256(np.ascontiguousarray(value).reshape(-1).view(np.uint8).data).digest()


def _told_apart(fields: list[list[bytes]], count: int) -> np.ndarray:
    """One hash of all fields for each place. A value that is on its axis twice gets two."""
    seen, found = Counter[bytes](), []
    for n in range(count):
        whole = b"".join(values[n % len(values)] for values in fields)
        found.append(hashlib.sha256(b"%d:%b" % (seen[whole], whole)).hexdigest()[:32])
        seen[whole] += 1
    return np.array(found, bytes)


class GameTable:
    """The games of one variant, which share one compile."""

    def __init__(self, match: Match, plan: "Plan", index: tuple[int, ...]) -> None:
        self.seeds, self.match = plan.seeds, match
        self.problems, self.columns = (math.prod(plan.shape(kind)) for kind in ("problem", "setting"))
        self.rows = self.problems * len(plan.seeds)
        # Tables with equal keys have the same problems in the same order, and so the same comparators.
        variants = zip(plan.of_kind("variant"), index, strict=True)
        chosen = [(path, n) for d, n in variants for path in d.axes if not path.startswith("learner.")]
        order = [[path for path in d.axes if not path.startswith("learner.")] for d in plan.of_kind("problem")]
        self.problems_key = repr((sorted(chosen), order))

        flat, self.structure = jax.tree.flatten_with_path(match)
        self.paths = [dotted(keys) for keys, _ in flat]
        self.scopes: list[Scope] = []
        self.leaves: list[Any] = []  # of rows and columns: one value per problem, and per setting
        for keys, leaf in flat:
            scope, leaf = plan.stacked(dotted(keys), leaf) if isinstance(leaf, Axis) else (Scope.TABLE, leaf)
            self.scopes.append(Scope.ROW if dotted(keys) == "seed" else scope)
            self.leaves.append(None if dotted(keys) == "seed" else _as_numpy(dotted(keys), leaf))

    def select(self, rows: Any, columns: Any) -> list[np.ndarray]:
        """The leaves for the given rows and columns, each an array of numbers or a single one."""
        problem, seed = np.divmod(rows, len(self.seeds))
        where = {Scope.TABLE: ..., Scope.ROW: problem, Scope.COLUMN: columns}
        pairs = zip(self.leaves, self.scopes, strict=True)
        return [self.seeds[seed] if leaf is None else leaf[where[scope]] for leaf, scope in pairs]

    def digests(self, ignored: tuple[str, ...] = ()) -> tuple[np.ndarray, np.ndarray]:
        """A hash of each problem's numbers and of each setting's, which is the same with or without an axis."""
        problem, setting = list[list[bytes]](), list[list[bytes]]()
        for path, scope, leaf in zip(self.paths, self.scopes, self.leaves, strict=True):
            if leaf is not None and not path.startswith(ignored):
                values = [_hashed(x) for x in (leaf[None] if scope is Scope.TABLE else leaf)]
                fields = setting if path.startswith("learner.") and scope is not Scope.ROW else problem
                fields += [[path.encode()], values]  # a learner's field can be on either side
        return _told_apart(problem, self.problems), _told_apart(setting, self.columns)

    def one(self, row: Any) -> Match:
        return jax.tree.unflatten(self.structure, self.select(row, 0))


class Plan:
    """One learner's part of a sweep."""

    def __init__(self, game: Game, learner: Learner, horizon: Any, seeds: np.ndarray) -> None:
        self.seeds, self.learner = seeds, learner
        self.tree = {"game": game, "horizon": horizon, "learner": learner}
        self.dimensions = _dimensions(self.tree)
        self.games = len(seeds) * math.prod(dimension.size for dimension in self.dimensions)
        if math.prod(self.shape("variant")) > MAX_VARIANTS:
            names = ", ".join(dimension.name for dimension in self.of_kind("variant"))
            raise InputError(f"each value of {names} needs its own compile, and the limit is {MAX_VARIANTS}")

    def of_kind(self, kind: str) -> list[Dimension]:
        return [dimension for dimension in self.dimensions if dimension.kind == kind]

    def shape(self, kind: str) -> tuple[int, ...]:
        return tuple(dimension.size for dimension in self.of_kind(kind))

    def stacked(self, path: str, axis: Axis) -> tuple[Scope, np.ndarray]:
        """An axis's value for every problem, or for every setting."""
        dimension = next((d for d in self.dimensions if path in d.axes and d.kind != "variant"), None)
        if dimension is None:
            raise InputError(f"{path} has an axis inside another axis")
        place = [other.name for other in self.of_kind(dimension.kind)].index(dimension.name)
        values = np.array(axis.values)[np.indices(self.shape(dimension.kind))[place].ravel()]
        return Scope.ROW if dimension.kind == "problem" else Scope.COLUMN, values

    def tables(self, request: Request) -> Iterator[GameTable]:
        for index in itertools.product(*map(range, self.shape("variant"))):
            variants = zip(self.of_kind("variant"), index, strict=True)
            values = {path: axis.values[n] for dimension, n in variants for path, axis in dimension.axes.items()}
            yield GameTable(prepared(**substituted(self.tree, values), request=request), self, index)
