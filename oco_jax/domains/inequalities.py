"""Checks of linear constraints, in NumPy, before a set is made of them."""

from typing import Any

import numpy as np

from oco_jax.core.fields import check_length
from oco_jax.errors import InputError

MAX_FLOAT32_CONTRAST = 1000  # of the largest entry to a coordinate's range, which is then resolved to about 1%
INFEASIBLE = 2  # linprog's status


def check_columns(owner: str, name: str, table: Any, dim: int) -> None:
    if (columns := np.shape(table)[1]) != dim:
        raise InputError(f"{owner}: {name} has {columns} columns, but the dimension is {dim}")


def _check_sides(owner: str, name: str, table: np.ndarray, sides_name: str, sides: np.ndarray) -> None:
    if sides.shape not in ((), (len(table),)):
        raise InputError(f"{owner}: {name} has {len(table)} rows, but {sides_name} has {len(sides)} entries")


def _scaled(table: np.ndarray, sides: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    largest = np.where(table.any(1), abs(table).max(1), 1)
    return table / largest[:, None], sides / largest


def of_polytope(matrix: Any, limits: Any, low: Any, high: Any, equations: Any, totals: Any) -> Any:
    """All of a polytope's constraints as scaled normals and sides, if their shapes fit."""
    dim = matrix.shape[1]
    _check_sides("Polytope", "matrix", matrix, "limits", limits)
    check_length("Polytope", "low", low, dim)
    check_length("Polytope", "high", high, dim)
    parts = [(matrix, limits)]
    parts += [(sign * np.eye(dim), sign * side) for sign, side in ((-1, low), (1, high)) if side is not None]
    if equations is not None:
        check_columns("Polytope", "equations", equations, dim)
        _check_sides("Polytope", "equations", equations, "totals", totals)
        parts += [(equations, totals), (-equations, -totals)]
    return tuple(map(np.concatenate, zip(*(_scaled(*part) for part in parts), strict=True)))


def _linear_program(costs: np.ndarray, bounds: Any = (None, None), **constraints: Any) -> Any:
    from scipy.optimize import linprog  # slow to import

    return linprog(costs, bounds=bounds, options={"primal_feasibility_tolerance": 1e-10}, **constraints)


def check_affine(equations: np.ndarray, totals: np.ndarray) -> None:
    _check_sides("Affine", "equations", equations, "totals", totals)
    rows, sides = _scaled(equations, totals)
    point = np.linalg.lstsq(rows, sides)[0]
    if abs(rows @ point - sides).max() > 8 * (len(point) + 8) * np.finfo(float).eps * abs(point).max():
        raise InputError("Affine is empty: its equations contradict each other")


def check_polytope(normals: np.ndarray, sides: np.ndarray, boxed: bool) -> None:
    dim = normals.shape[1]
    if _linear_program(np.zeros(dim), A_ub=normals, b_ub=sides).status == INFEASIBLE:
        raise InputError("Polytope is empty: no point meets all its constraints")
    if not boxed:
        # It is bounded if its normals span the space, and a positive mix of them is 0.
        mix = _linear_program(np.zeros(len(normals)), (1, None), A_eq=normals.T, b_eq=np.zeros(dim))
        if mix.status == INFEASIBLE or np.linalg.matrix_rank(normals) < dim:
            raise InputError("Polytope is unbounded; add constraints, or give `low` and `high`")


def check_resolved(normals: np.ndarray, sides: np.ndarray) -> None:
    """In float32, walls hold to the rounding of a point's largest entry. That can hide a coordinate, or a sharp tip."""
    least = _least_coordinates(normals, sides)
    largest, ranges = abs(least).max(), -least.sum(0)
    moves = ranges > 1e-12 * largest  # equations may fix a coordinate
    if (narrow := np.flatnonzero(moves & (ranges * MAX_FLOAT32_CONTRAST < largest))).size:
        raise InputError(
            f"Polytope: coordinate {narrow[0]} (from 0) has a range of {ranges[narrow[0]]:.3g}, which float32 cannot "
            f"resolve beside an entry of {largest:.3g}; rescale the coordinates, or play in float64"
        )
    growth = (least - _least_coordinates(normals, sides + np.finfo(np.float32).eps * largest)).max(0)
    if growth.max() > np.finfo(np.float32).eps ** 0.5 * largest:
        raise InputError(
            f"Polytope: its walls meet at so sharp an angle that float32's rounding moves a corner by "
            f"{growth.max():.3g} in coordinate {growth.argmax()} (from 0); play in float64"
        )


def _least_coordinates(normals: np.ndarray, sides: np.ndarray) -> np.ndarray:
    """The least of each coordinate, and in a second row the least of its negative."""
    axes = np.eye(normals.shape[1])
    return np.array([_linear_program(g, A_ub=normals, b_ub=sides).fun for g in (*axes, *-axes)], float).reshape(2, -1)
