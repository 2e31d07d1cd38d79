"""Games played on trees instead of the model, by walking permutations both ways."""

from __future__ import annotations

import numpy as np

from .._evaluation import Job
from .._problem import Rows
from .._random import permutations
from .._trees import Trees, kernels
from ._games import Games, Outcome, Setting, check_total

_WALKS = 512
_CELLS = 2**17


class Walks:
    """Plays games for some rows. A walk counts as the model rows that it stands for."""

    def __init__(
        self,
        trees: Trees,
        background: np.ndarray,
        setting: Setting,
        rows: Rows,
        job: Job,
    ) -> None:
        self._trees, self._others, self._setting = trees, background, setting
        self._rows = trees.columns(*setting.view.lift(rows.schema, rows.matrix))
        self._predictions, self._job = rows.predictions, job

    def cost(self, games: Games) -> np.ndarray:
        """The model rows that each game stands for."""
        return np.full(len(games.row), 2 * (self._setting.n_players - 1))

    def play(self, games: Games) -> Outcome:
        """Walk one permutation for each game."""
        setting, step = (
            self._setting,
            int(np.clip(_CELLS // len(self._rows), 16, _WALKS)),
        )
        starts = range(0, len(games.row), step)
        values = np.vstack(
            [self._walk(*(part[at : at + step] for part in games[:3])) for at in starts]
        )
        ends = setting.predictions[games.other], self._predictions[games.row]
        check_total(values, *ends, 10 * self._trees.ensemble.precision, setting.scale)
        self._job.advance()
        return Outcome(values, np.broadcast_to(0.0, values.shape), self.cost(games))

    def _walk(self, row: np.ndarray, other: np.ndarray, key: np.ndarray) -> np.ndarray:
        """Each player's mean step (n, p, k), from the other row and back to it."""
        setting, trees, n = self._setting, self._trees, len(row)
        p, ensemble = setting.n_players, trees.ensemble
        rank = permutations(setting.seed, key, p)
        turn = np.ascontiguousarray(np.tile(rank.T + 1, 2), np.uint32)
        there, back = self._others.take(other, axis=1), self._rows.take(row, axis=1)
        ends = np.hstack([there, back]), np.hstack([back, there])
        changes = np.zeros((2 * n, p + 2, len(ensemble.intercept)))
        kernels().walk(
            ensemble.nodes, trees.depth, setting.player, *ends, turn, changes
        )
        outputs = trees.outputs(changes[:, :-1].cumsum(axis=1))
        steps = np.diff(outputs[:n] - outputs[n:], axis=1) / 2
        return steps[np.arange(n)[:, None], rank]
