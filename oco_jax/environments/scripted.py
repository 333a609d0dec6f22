"""What all environments share that leave nothing to chance."""

from typing import Any

from jax import Array

from oco_jax.core.roles import Environment


class Scripted(Environment):
    """Takes nothing from the seed: it follows a `script`, or only responds to the learner."""

    def script(self, t: Array) -> Any:
        """Round t's draw."""

    def draw(self, chance: None, t: Array, key: Array) -> tuple[None, Any]:
        return chance, self.script(t)

    @property
    def random(self) -> bool:
        return type(self).draw is not Scripted.draw  # a subclass's own may use the key
