"""Contenders take turns at one task, so that a drift in the machine's speed falls on all of them alike."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from harness.process import Failure, Measurement

Role = Literal["skep", "peer", "limit", "yardstick"]


@dataclass(frozen=True)
class Contender:
    name: str
    role: Role
    run: Callable[[], Measurement]
    """Prepares, measures and checks one run."""


@dataclass
class Result:
    contender: Contender
    runs: list[Measurement] = field(default_factory=list)
    failure: str | None = None


@dataclass(frozen=True)
class Ratio:
    """A figure of one contender over that of another, each by name."""

    figure: Literal["time", "size"]
    of: str
    over: str


@dataclass(frozen=True)
class Contest:
    title: str
    contenders: list[Contender]
    ratios: Sequence[Ratio] = ()
    """To report besides those between roles."""

    def hold(self, runs: int, is_quiet: bool = False) -> list[Result]:
        results = [Result(contender) for contender in self.contenders]
        for run in range(1, runs + 1):
            for result in results:
                if result.failure is not None:
                    continue
                if not is_quiet:
                    print(f"{self.title}: {result.contender.name}, run {run} of {runs}", file=sys.stderr)
                try:
                    result.runs.append(result.contender.run())
                except Failure as failure:
                    print(failure, file=sys.stderr)
                    result.failure = str(failure)
        return results
