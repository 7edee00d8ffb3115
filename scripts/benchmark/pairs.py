"""Compares two runs by making them in turns, since a shared machine's speed drifts from one second to the next."""

from collections.abc import Callable
from dataclasses import dataclass
from statistics import median

from one_run import Timing


@dataclass(frozen=True)
class Pairs:
    firsts: list[Timing]
    seconds: list[Timing]

    @classmethod
    def measure(cls, first: Callable[[], Timing], second: Callable[[Timing], Timing], count: int) -> "Pairs":
        """The second side is shown the first side's first run, to size itself by."""
        pairs = cls([], [])
        for _ in range(count):
            pairs.firsts.append(first())
            pairs.seconds.append(second(pairs.firsts[0]))
        return pairs

    @property
    def ratios(self) -> list[float]:
        """The first side's rate over the second's, in each pair."""
        return [a.millions_per_second / b.millions_per_second for a, b in zip(self.firsts, self.seconds, strict=True)]

    @property
    def ratio(self) -> float:
        return median(self.ratios)

    def __str__(self) -> str:
        first, second = (median(run.millions_per_second for run in side) for side in (self.firsts, self.seconds))
        spread = f"{min(self.ratios):.2f} to {max(self.ratios):.2f} in {len(self.ratios)} pairs"
        return f"{first:5.1f}M/s against {second:5.1f}M/s: {self.ratio:.2f}x ({spread})"
