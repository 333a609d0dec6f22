"""What a run is asked to record, besides what the learner pays."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from oco_jax.core.axes import has_axes
from oco_jax.core.fields import Positive, rule_for
from oco_jax.core.roles import Measure
from oco_jax.errors import InputError, unknown
from oco_jax.measures import DynamicRegret, decisions, duality, intervals, violation

MEANINGS = {
    "loss": "what the learner has paid",
    "best_loss": "what the best fixed competitor found has paid",
    "gap": "the true minimum lies in [best_loss - gap, best_loss]",
    "regret": "loss - best_loss",
    "bound": "proven bound on the regret; NaN where no theorem applies",
    "failed_at": "0, or the first round whose loss or decision was not finite",
}
# Made of the records once a game is over.
DERIVED = {
    "average_regret": "regret / round",
    "wealth": "exp(-loss)",
    "pseudo_regret": "regret against the competitor that is best in expectation; its mean is the pseudo-regret",
    "final_comparator_regret": "regret so far against the competitor that is best at the horizon",
    "excess_risk": "the averaged iterate's expected loss, less the least that a competitor has",
    "seconds": "wall time per game on one core or GPU, without compiles and solved comparators",
}
RECORDED: dict[str, Measure] = {
    "dynamic_regret": DynamicRegret(),
    "adaptive_regret": intervals.AdaptiveRegret(),
    "swap_regret": intervals.SwapRegret(),
    "gradient_variation": decisions.GradientVariation(),
    "decisions": decisions.Decisions(),
    "averaged_iterate": decisions.AveragedIterate(),
    "mistake_rate": decisions.MistakeRate(),
    "sparsity": decisions.Sparsity(),
    "turnover": decisions.Turnover(),
    "drawdown": decisions.Drawdown(),
    "violation": violation.Violation(),
    "hard_violation": violation.HardViolation(),
    "duality_gap": duality.DualityGap(),
    "last_duality_gap": duality.LastDualityGap(),
}
ELSEWHERE = {
    "path_length": "it comes with dynamic_regret",
    "switching_regret": 'write oco.SwitchingRegret(switches=3), or { kind = "SwitchingRegret", switches = 3 }',
}


class Request(NamedTuple):
    named: tuple[str, ...] = ()
    own: tuple[Measure, ...] = ()
    comparator: bool = True
    tolerance: Any = None

    @staticmethod
    def of(measures: Any, comparator: Any, tolerance: Any) -> "Request":
        listed = list(measures) if isinstance(measures, Iterable) and not isinstance(measures, str) else [measures]
        own = tuple(rule_for(Measure).single("a measure", x) for x in listed if not isinstance(x, str))
        if has_axes(own):
            raise InputError("a measure's fields take no axis")
        named = tuple(dict.fromkeys(x for x in listed if isinstance(x, str)))
        for name in named:
            if name in ELSEWHERE:
                raise InputError(f"the measure {name} is not asked for by that name; {ELSEWHERE[name]}")
            if name not in DERIVED | RECORDED:
                raise unknown("measure", name, DERIVED | RECORDED)
        comparator = rule_for(bool).single("comparator", comparator)
        return Request(named, own, comparator, rule_for(Positive | None).single("tolerance", tolerance))
