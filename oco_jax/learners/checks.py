"""Refusals that several learners share."""

from oco_jax.core.axes import values_of
from oco_jax.core.fields import is_traced
from oco_jax.core.roles import Constants, Learner, Round
from oco_jax.domains import KernelBall, Simplex
from oco_jax.errors import InputError

MAX_MATRIX_DIM = 4096


def has_reach(now: Round) -> bool:
    return now.domain.bounded or (now.competitors is not None and now.competitors.bounded)


def require(learner: Learner, field: str | None, now: Round, *constants: str, setting: str = "") -> None:
    """Refuse a default for `field` that rests on a constant, or a "diameter" or "reach", that the game lacks."""
    if field is not None and all(x is not None for x in values_of(getattr(learner, field))):
        return
    start = f"{type(learner).__name__}{setting} " + (f"has no default {field}" if field else "cannot be tuned")
    for name in constants:
        if name in ("diameter", "reach"):
            if not (has_reach(now) if name == "reach" else now.domain.bounded):
                advice = [f"give {field}"] * bool(field) + ["bound the game's `competitors`"] * (name == "reach")
                raise InputError(f"{start} on an unbounded domain" + "; " * bool(advice) + ", or ".join(advice))
        elif not is_traced(value := getattr(now.constants, name)) and Constants.vacuous(name) in values_of(value):
            raise InputError(
                f"{start} where {name} is {'0' if Constants.vacuous(name) == 0 else 'unknown'}; "
                + f"give {field}, or " * bool(field)
                + f"state {name} in the game's constants"
            )


def check_vectors(now: Round) -> None:
    if isinstance(now.domain, KernelBall):
        raise InputError("decides on vectors, but a KernelBall holds functions; play it with KernelOGD")


def check_simplex(learner: Learner, now: Round) -> None:
    if not isinstance(now.domain, Simplex):
        raise InputError(f"{type(learner).__name__} plays on a Simplex, not on a {type(now.domain).__name__}")


def check_bounded(learner: Learner, now: Round) -> None:
    check_vectors(now)
    if not now.domain.bounded:
        raise InputError(f"{type(learner).__name__} minimises linear functions, so it needs a bounded domain")


def check_matrix_fits(learner: Learner, now: Round) -> None:
    if now.dim > MAX_MATRIX_DIM:
        name = type(learner).__name__
        raise InputError(f"{name} keeps a square matrix, and is limited to dimension {MAX_MATRIX_DIM:,}")


def check_gradients(user: str, learner: Learner) -> None:
    if learner.feedback != "gradient":
        raise InputError(f"{user} needs a learner of gradients, and {type(learner).__name__} is not")


def check_member(owner: Learner, member: Learner, *feedback: str) -> None:
    if member.feedback not in feedback or member.bound_holds != "per run":
        raise InputError(
            f"{type(owner).__name__} cannot use {type(member).__name__}: "
            f"it needs a learner that sees the {' or the '.join(feedback)}, and draws nothing"
        )


def fixed_horizon(learner: Learner, now: Round, field: str | None = None) -> int:
    """The horizon, for a learner whose shapes depend on it."""
    if not isinstance(now.horizon, int):
        raise InputError(f"{type(learner).__name__} needs a fixed horizon" + (f"; give {field}" if field else ""))
    return now.horizon
