"""Rewrites the table in docs/learners/index.md from the docstrings and ratios.json.

python -m benchmarks.learner_table
"""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import oco_jax as oco
from oco_jax.config import catalogue
from oco_jax.learners.facts import facts

INDEX = Path(__file__).parents[1] / "docs" / "learners" / "index.md"
MARK = "<!-- Written by python -m benchmarks.learner_table, from here to the end. -->\n"
COLUMNS = ("Learner", "Feedback", "Domains", "Bound", "Ratio", "Reference")
# A family's title and page, and its modules in oco_jax/learners.
FAMILIES = {
    "[Gradient methods and leaders](classic.md)": (
        "gradient_descent kernels regularized adaptive frank_wolfe leaders newton fixed"
    ),
    "[Optimistic, adaptive and parameter-free](adaptive.md)": "optimistic betting reductions preconditioned metagrad",
    "[Experts](experts.md)": "hedge regret_matching second_order expert_reductions",
    "[Bandits and partial feedback](bandits.md)": "bandits stochastic_bandits bandit_gradient label_efficient",
    "[Portfolios](portfolios.md)": "portfolios soft_bayes reversion",
    "[A changing world](nonstationary.md)": "tracking restarts ensemble",
    "[Wrappers](wrappers.md)": "wrappers doubling per_round imperfect",
    "[Optax](optax.md)": "optimizers",
    "[Long-term constraints](constraints.md)": "constraints",
    "[Self-play](../self-play.md)": "self_play",
}
FAMILY_OF = {f"oco_jax.learners.{module}": title for title, modules in FAMILIES.items() for module in modules.split()}


def ratio(found: dict[str, Any] | None) -> str:
    if found is None:
        return "not run"
    if found.get("faults"):
        return "**fault**"
    if found["ratio"] is None:
        return "random" if found["reason"] == "randomised" else "not covered"
    return f"{found['ratio']:.4f}"


def row(cells: Iterable[str]) -> str:
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |\n"


def page() -> str:
    """The index as it should be."""
    ratios = json.loads(INDEX.with_name("ratios.json").read_text("utf-8"))
    tables = dict.fromkeys(FAMILIES, row(COLUMNS) + "|---" * len(COLUMNS) + "|\n")
    for name, kind in catalogue(oco.Learner).items():
        cells = facts(kind) | {"Learner": f"`{name}`"}
        cells["Ratio"] = "" if cells["Bound"] == "none" else ratio(ratios.get(name))
        tables[FAMILY_OF[kind.__module__]] += row(cells[column] for column in COLUMNS)
    prose = INDEX.read_text("utf-8").partition(MARK)[0]
    return prose + MARK + "".join(f"\n### {title}\n\n{table}" for title, table in tables.items())


if __name__ == "__main__":
    INDEX.write_text(page(), "utf-8")
