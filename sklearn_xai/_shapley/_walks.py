"""Games played on trees instead of the model, by walking permutations both ways."""

from __future__ import annotations

import numpy as np

from .._base import Rows
from .._evaluation import Job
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

    def cost(self, games: Games, depths: np.ndarray) -> np.ndarray:
        """Model rows for each game at each of (n_depths, n_games) depths."""
        return depths.astype(np.int64) * 2 * (self._setting.n_players - 1)

    def play(self, games: Games) -> Outcome:
        """Average ``depth`` independent walks for each game."""
        setting, counts = self._setting, games.depth.astype(np.int64)
        game = np.repeat(np.arange(len(counts)), counts)
        repeat = np.arange(len(game)) - (counts.cumsum() - counts)[game]
        shape = len(counts), setting.n_players, self._predictions.shape[1]
        first, shifts, squares = np.zeros((3, *shape))
        step = int(np.clip(_CELLS // len(self._rows), 16, _WALKS))
        for start in range(0, len(game), step):
            own, again = game[start : start + step], repeat[start : start + step]
            values = self._walk(
                games.row[own], games.other[own], games.key[own] << 24 | again
            )
            first[own[again == 0]] = values[again == 0]
            if again.any():
                # Sums of differences from a game's first walk lose no digits.
                values -= first[own]
                present, at = np.unique(own, return_index=True)
                shifts[present] += np.add.reduceat(values, at)
                squares[present] += np.add.reduceat(values**2, at)
        n = counts[:, None, None]
        variances = (squares - shifts**2 / n).clip(0) / (n * np.maximum(n - 1, 1))
        values = first + shifts / n
        reached = self._predictions[games.row]
        precision = 10 * self._trees.ensemble.precision
        check_total(
            values, setting.predictions[games.other], reached, precision, setting.scale
        )
        self._job.advance()
        return Outcome(values, variances, self.cost(games, games.depth))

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
