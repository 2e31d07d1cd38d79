"""Sampled Shapley values: rounds of games, until a row's error is small enough.

A long background is sampled first, in balanced blocks with one permutation a row. A
short one, or a long one that has been used up, is played whole, at growing depth. Each
round is an independent estimate with a variance of its own.
"""

from __future__ import annotations

import bisect
from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .._balance import Blocks
from .._base import Method, Rows
from .._evaluation import Job
from ._designs import MAX_CELLS
from ._games import Games, Outcome, Setting

BLOCK = 32
# Enough permutations, and for few players enough model rows, to judge the error by.
_FIRST_WALKS = 8 * BLOCK
_FIRST_EVALS = 512
_DEFAULT_WALKS = 20_000
# Depths come from a ladder, so that rows share designs.
_LADDER = 2 * 2 ** (np.arange(16 * 40) / 16)


def fewest_evals(n_players: int) -> int:
    """The model rows of two permutations, the least that gives a standard error."""
    return 4 * (n_players - 1)


class Estimate(NamedTuple):
    """Values with their variances, and what they count for beside other estimates."""

    values: Any = 0.0
    variances: Any = 0.0
    weight: float = 0.0

    def merge(self, other: Estimate) -> Estimate:
        """The weighted mean of two independent estimates."""
        weight = self.weight + other.weight
        a, b = self.weight / weight, other.weight / weight
        variances = a**2 * self.variances + b**2 * other.variances
        return Estimate(a * self.values + b * other.values, variances, weight)


# A row's sampling asks for games, is sent their outcome, and ends in an estimate.
Steps = Generator[Games, Outcome, Estimate]


@dataclass(eq=False)
class Sampling(Method):
    """The ``"sampling"`` and ``"tree-sampling"`` routes."""

    setting: Setting
    arena: Callable[[Setting, Rows, Job], Any]
    """Makes what plays the games: a ``BlackBox``, or one that walks trees."""
    blocks: Blocks
    tol: float
    max_evals: int | None
    threads: bool = False

    def __post_init__(self) -> None:
        self.name = "tree-sampling" if self.threads else "sampling"
        self.base_value = self.setting.base_value
        self.chunk_rows = int(np.clip(self.setting.max_games // 16, 1, 64))

    def explain(self, rows: Rows, job: Job) -> dict[str, np.ndarray]:
        """Advance all rows' sampling together, so that their games share batches."""
        arena = self.arena(self.setting, rows, job)
        samplers = [_Sampler(self, arena, row) for row in range(len(rows.matrix))]
        steps = [sampler.run() for sampler in samplers]
        waiting = {row: next(step) for row, step in enumerate(steps)}
        found: dict[int, Estimate] = {}
        while waiting:
            ends = np.cumsum([len(games.row) for games in waiting.values()])
            ends = ends[
                : max(np.searchsorted(ends, self.setting.max_games, "right"), 1)
            ]
            served = list(waiting)[: len(ends)]
            asked = [waiting.pop(row) for row in served]
            outcome = arena.play(Games(*map(np.concatenate, zip(*asked, strict=True))))
            for row, start, stop in zip(served, [0, *ends], ends, strict=False):
                own = Outcome(*(part[start:stop] for part in outcome))
                try:
                    waiting[row] = steps[row].send(own)
                except StopIteration as done:
                    found[row] = done.value
        estimates = [found[row] for row in range(len(steps))]
        met = [s.shortfall(e) <= 1 for s, e in zip(samplers, estimates, strict=True)]
        return {
            "values": np.array([e.values for e in estimates]),
            "std_errors": np.sqrt([e.variances for e in estimates]),
            "n_evals": np.array([sampler.spent for sampler in samplers]),
            "converged": np.array(met) | (self.tol == 0),
        }


class _Sampler:
    """The sampling of one row. It depends on no other row."""

    def __init__(self, route: Sampling, arena: Any, row: int) -> None:
        self.route, self.setting, self.arena, self.row = (
            route,
            route.setting,
            arena,
            row,
        )
        self.walk = 2 * (self.setting.n_players - 1)
        self.budget = route.max_evals or _DEFAULT_WALKS * self.walk
        self.spent = 0
        self.next_key = 0

    def shortfall(self, estimate: Estimate) -> float:
        """How many times the work so far it would take to meet ``tol``."""
        variance = float(np.sum(estimate.variances))
        rounding = 1e-28 * float(np.sum(self.route.base_value**2))
        allowed = self.route.tol**2 * float(np.sum(estimate.values**2)) + rounding
        return variance / allowed if allowed else (np.inf if variance else 0.0)

    def run(self) -> Steps:
        """Sample the background while that is cheaper, then play all of it."""
        n, n_slots = len(self.setting.weights), self.route.blocks.rows.size
        spend_all = self.route.tol == 0
        estimate = Estimate()
        wanted = self.budget / self.walk if spend_all else _FIRST_WALKS
        while True:
            whole = estimate.weight + wanted >= (n_slots if estimate.weight else n)
            if whole and self._affordable_depth(2):
                return (yield from self._play_whole())
            count = self._affordable_slots(int(estimate.weight), wanted)
            if count < (BLOCK if estimate.weight else 2):
                return estimate
            found = yield from self._play_slots(int(estimate.weight), count)
            estimate = estimate.merge(found)
            shortfall = self.shortfall(estimate)
            if shortfall <= 1 and not spend_all:
                return estimate
            if not spend_all:
                wanted = max(estimate.weight * min(shortfall - 1, 3), 4 * BLOCK)

    def _games(self, others: np.ndarray, depths: Any) -> Games:
        keys = self.next_key + np.arange(len(others))
        return Games(np.full(len(others), self.row), others, keys, depths + 0.0 * keys)

    def _play(
        self, others: np.ndarray, depths: Any
    ) -> Generator[Games, Outcome, Outcome]:
        outcome = yield self._games(others, depths)
        self.next_key += len(others)
        self.spent += int(outcome.cost.sum())
        return outcome

    def _costs(self, others: np.ndarray, depths: np.ndarray) -> np.ndarray:
        step = self.setting.max_games
        pieces = [slice(at, at + step) for at in range(0, len(others), step)]
        costs = [
            self.arena.cost(self._games(others[s], 1), depths[:, s]) for s in pieces
        ]
        return np.concatenate(costs, axis=1)

    def _affordable_slots(self, start: int, wanted: float) -> int:
        """How many slots to play next: whole blocks, where there are enough of them."""
        most = max(self.setting.max_games // BLOCK, 8)
        left = self.budget - self.spent
        count = BLOCK * min(int(np.ceil(wanted / BLOCK)), most)
        if count * self.walk > left:
            others = self.route.blocks.rows.take(
                np.arange(start, start + count), mode="wrap"
            )
            costs = self._costs(others, np.ones((1, count)))[0]
            count = int(np.searchsorted(np.cumsum(costs.clip(1)), left, "right"))
        return count if count < 4 * BLOCK else count // BLOCK * BLOCK

    def _play_slots(self, start: int, count: int) -> Steps:
        """Walk one permutation for each of some slots."""
        blocks, slots = self.route.blocks, np.arange(start, start + count)
        others = blocks.rows.take(slots, mode="wrap")
        weights = blocks.weights.take(slots, mode="wrap")
        outcome = yield from self._play(others, 1)
        gaps = self.setting.predictions[others] - self.route.base_value
        unit = BLOCK if count >= 4 * BLOCK else 1
        values, variances = _corrected_mean(outcome.values, gaps, weights, unit)
        return Estimate(values, variances, count)

    def _depths(self, depth: Any) -> np.ndarray:
        """Each background row's depth: heavier rows are played more."""
        weights = self.setting.weights
        factor = 2 ** np.rint(np.log2(weights * len(weights)))
        deepest = max(MAX_CELLS / self.setting.n_players**2, 2)
        return np.clip(np.multiply.outer(depth, factor), 2, deepest)

    def _affordable_depth(self, wanted: float) -> float:
        """The deepest pass over the background within ``wanted`` and the budget, or 0."""
        left, others = self.budget - self.spent, np.arange(len(self.setting.weights))
        rungs = _LADDER[: np.searchsorted(_LADDER, wanted * 1.001)]
        if self._depths(rungs[-1]).sum() * self.walk <= left:
            return rungs[-1]

        def cost(depth: float) -> int:
            return self._costs(others, self._depths([depth])).sum()

        found = bisect.bisect_right(rungs, left, key=cost)
        return rungs[found - 1] if found else 0.0

    def _play_whole(self) -> Steps:
        """Play every background row, in passes of growing depth."""
        weights, step = self.setting.weights, self.setting.max_games
        spend_all = self.route.tol == 0
        # Walks on trees are cheap, and have no regression to judge their error by.
        walks = _FIRST_WALKS if self.route.threads else max(_FIRST_EVALS / self.walk, 8)
        first = walks / len(weights)
        wanted, estimate = np.inf if spend_all else first, Estimate()
        while depth := self._affordable_depth(_round_up(wanted)):
            depths, values, variances = self._depths(depth), 0.0, 0.0
            for at in range(0, len(weights), step):
                some = np.arange(at, min(at + step, len(weights)))
                outcome = yield from self._play(some, depths[some])
                values += np.tensordot(weights[some], outcome.values, 1)
                variances += np.tensordot(weights[some] ** 2, outcome.variances, 1)
            if not np.any(variances):
                return Estimate(values, variances, np.inf)
            # The first permutation's worth only pins the regression down.
            found = Estimate(values, variances, weights @ depths - 1)
            estimate = estimate.merge(found)
            shortfall = self.shortfall(estimate)
            if shortfall <= 1:
                break
            if not spend_all:
                wanted = 1 + estimate.weight * min(1.1 * shortfall - 1, 8)
        return estimate


def _round_up(depth: float) -> float:
    """The next of 2, 2.8, 4, 5.7, ..."""
    return 2 ** (np.ceil(2 * np.log2(max(depth, 2))) / 2)


def _corrected_mean(
    values: np.ndarray, gaps: np.ndarray, weights: np.ndarray, unit: int
) -> tuple[np.ndarray, np.ndarray]:
    """The background's mean of per-game values (n, p, k), and its variance.

    ``gaps`` (n, k) is how far the sampled rows' outputs lie from the base value. Their
    mean over the whole background is zero, so regressing on them removes noise and makes
    the values add up. Runs of ``unit`` games are independent.
    """
    weights = weights / weights.sum()
    mean, gap = np.tensordot(weights, values, 1), weights @ gaps
    values, gaps = values - mean, gaps - gap
    variance = weights @ gaps**2
    flat = (variance <= 1e-24 * gap**2) | (len(values) < 8)
    slope = np.einsum("npk,nk->pk", values, weights[:, None] * gaps)
    slope /= np.where(flat, 1, variance)
    # A few rows, or rows that all predict alike, do not say whose the gap is: it is
    # shared out by size, and counted as error.
    size = np.abs(mean) + 1e-300
    slope = np.where(flat, -size / size.sum(axis=0), slope)
    values -= ~flat * slope * gaps[:, None]
    n = len(values) // unit
    errors = (weights.reshape(n, 1, unit) @ values.reshape(n, unit, -1))[:, 0]
    # Widened as Student's t would, so that 1.96 standard errors cover 95%.
    widening = n / (n - 1) * (1 + 2.4 / (n - 1))
    variances = widening * (errors**2).sum(axis=0).reshape(mean.shape)
    return mean - slope * gap, variances + flat * gap**2
