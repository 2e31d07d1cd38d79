"""Exact Shapley values of a sum of trees.

At a leaf, a row is described by the set of players whose conditions on the path it
misses. A mix of a row x and a background row b reaches the leaf only if their sets are
disjoint. If b misses a players and x misses c, each of b's gains
``value * (a-1)! c! / (a+c)!`` and each of x's loses ``value * a! (c-1)! / (a+c)!``
(Laberge and Pequignot 2022). A set is an int64, with a bit for each player on the path.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numba import int64
from numba.extending import intrinsic
from scipy.special import beta

from .._format import HASH_BITS, Nodes
from ._routing import goes_left, inline, kernel, push_children, rule_at

_SIZES = np.arange(64)
_GAIN = np.vstack([np.zeros(64), beta(_SIZES[1:, None], _SIZES + 1)])


def _population_count(context: Any, bits: Any) -> Any:
    return int64(int64), lambda _, builder, __, args: builder.ctpop(args[0])


_count_bits: Any = intrinsic(_population_count)


@kernel
def number_players(nodes: Nodes, player: np.ndarray) -> np.ndarray:
    """For a split, its player's bit; for a leaf, the number of players on its path."""
    n = len(nodes.feature)
    bit, seen = np.zeros(n, np.int32), np.zeros(n, np.int32)
    stack, path = np.empty(n + 1, np.int32), np.empty(n + 1, np.int64)
    for root in nodes.roots[:-1]:
        stack[0], top = root, 0
        while top >= 0:
            node = stack[top]
            if nodes.feature[node] < 0:
                bit[node] = seen[node]
                top -= 1
                continue
            path[seen[node]] = player[nodes.feature[node]]
            while path[bit[node]] != path[seen[node]]:
                bit[node] += 1
            below = max(seen[node], bit[node] + 1)
            seen[nodes.left[node]] = seen[nodes.right[node]] = below
            top = push_children(nodes, stack, top)
    return bit


@inline
def _split(
    nodes: Nodes, node: int, flag: int, columns: np.ndarray, sets: np.ndarray, top: int
) -> None:
    """Every row's set at both children of a split."""
    rule, column, members = rule_at(nodes, node), nodes.feature[node], nodes.members
    for i in range(columns.shape[1]):
        missed = flag if goes_left(columns[column, i], rule, members) else 0
        sets[top + 1, i] = sets[top, i] | (flag ^ missed)
        sets[top, i] |= missed


@inline
def _list_sets(
    sets: np.ndarray, top: int, seen: np.ndarray, place: np.ndarray, found: np.ndarray
) -> int:
    """List a level's distinct sets in ``found``, and each row's among them in ``place``.

    Sets beyond ``HASH_BITS`` bits may be listed twice, which only costs time.
    """
    count, mask = 0, 2**HASH_BITS - 1
    for i in range(sets.shape[1]):
        bits = sets[top, i]
        bucket = (bits ^ ((bits >> HASH_BITS) * 0x9E3779B1 >> 7)) & mask
        at = seen[bucket]
        if at >= count or found[at] != bits:
            at = seen[bucket] = count
            found[count] = bits
            count += 1
        place[i] = at
    return count


@inline
def _settle(
    own: int,
    others: np.ndarray,
    weights: np.ndarray,
    count: Any,
    n_bits: int,
    shares: np.ndarray,
    at: int,
) -> None:
    """Write each bit's share of a leaf, from the sets that are disjoint from x's."""
    c, loss = _count_bits(own), 0.0
    for i in range(count):
        a = _count_bits(others[i])
        loss += weights[i] * _GAIN[c, a]
        weights[i] *= _GAIN[a, c]
    for bit in range(n_bits):
        gain = -loss
        if not own >> bit & 1:
            gain = 0.0
            for i in range(count):
                gain += weights[i] * (others[i] >> bit & 1)
        shares[bit, at] = gain


@kernel
def count_sets(
    nodes: Nodes,
    bit: np.ndarray,
    depth: int,
    trees: np.ndarray,
    columns: np.ndarray,
    weights: np.ndarray,
    capacity: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The background's sets and their weights, leaf after leaf, and how many each has."""
    n = len(weights)
    listed, mass = np.empty(capacity, np.int64), np.zeros(capacity)
    counts, end = np.zeros(len(bit), np.int32), 0
    stack, sets = np.empty(depth + 2, np.int32), np.empty((depth + 2, n), np.int64)
    seen, place = np.zeros(2**HASH_BITS, np.uint32), np.empty(n, np.uint32)
    for tree in trees:
        stack[0], sets[0], top = nodes.roots[tree], 0, 0
        while top >= 0:
            node = stack[top]
            if nodes.feature[node] >= 0:
                _split(nodes, node, 1 << bit[node], columns, sets, top)
                top = push_children(nodes, stack, top)
                continue
            if nodes.value[node].any():
                counts[node] = _list_sets(sets, top, seen, place, listed[end:])
                own = mass[end:]
                for i in range(n):
                    own[place[i]] += weights[i]
                end += counts[node]
            top -= 1
    first, last = nodes.roots[trees[0]], nodes.roots[trees[-1] + 1]
    return listed[:end].copy(), mass[:end].copy(), counts[first:last].copy()


@kernel
def look_up(
    nodes: Nodes,
    bit: np.ndarray,
    depth: int,
    trees: np.ndarray,
    counted: tuple[np.ndarray, np.ndarray, np.ndarray],
    player: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
) -> None:
    """Add to ``values`` (players, scores, rows), solving a leaf once for each set."""
    listed, mass, counts = counted
    n, first, start = columns.shape[1], nodes.roots[trees[0]], 0
    stack, sets = np.empty(depth + 2, np.int32), np.empty((depth + 2, n), np.int64)
    seen, place = np.zeros(2**HASH_BITS, np.uint32), np.empty(n, np.uint32)
    found, path, shares = (
        np.empty(n, np.int64),
        np.empty(64, np.int64),
        np.empty((64, n)),
    )
    others, weights = np.empty(counts.max() + 1, np.int64), np.empty(counts.max() + 1)
    for tree in trees:
        stack[0], sets[0], top = nodes.roots[tree], 0, 0
        while top >= 0:
            node = stack[top]
            if nodes.feature[node] >= 0:
                path[bit[node]] = player[nodes.feature[node]]
                _split(nodes, node, 1 << bit[node], columns, sets, top)
                top = push_children(nodes, stack, top)
                continue
            stop = start + counts[node - first]
            for at in range(_list_sets(sets, top, seen, place, found) * (stop > start)):
                own, count = found[at], np.uint64(0)
                for i in range(np.uint64(start), np.uint64(stop)):
                    others[count], weights[count] = listed[i], mass[i]
                    count += np.uint64(listed[i] & own == 0)
                _settle(own, others, weights, count, bit[node], shares, at)
            for k in range(nodes.value.shape[1]):
                value, score = nodes.value[node, k], nodes.first_output[tree] + k
                for b in range(bit[node] * (value != 0)):
                    who = path[b]
                    for i in range(n):
                        values[who, score, i] += value * shares[b, place[i]]
            start, top = stop, top - 1


@inline
def _add(bits: int, amount: float, path: np.ndarray, gains: np.ndarray) -> None:
    """Give an amount to each player of a set."""
    while bits:
        gains[path[_count_bits(~bits & (bits - 1))]] += amount
        bits &= bits - 1


@kernel
def descend(
    nodes: Nodes,
    bit: np.ndarray,
    depth: int,
    trees: np.ndarray,
    background: np.ndarray,
    mass: np.ndarray,
    player: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
) -> None:
    """Add to ``values`` (rows, scores, players), visiting only what a mix can reach.

    Each row descends with the background rows whose sets are disjoint from its own.
    """
    n, members = len(mass), nodes.members
    stack, own = np.empty(depth + 2, np.int32), np.empty(depth + 2, np.int64)
    alive, sets = (
        np.empty((depth + 2, n), np.uint32),
        np.empty((depth + 2, n), np.int64),
    )
    counts, path = np.empty(depth + 2, np.int64), np.empty(64, np.int64)
    for tree in trees:
        score = nodes.first_output[tree]
        for row in range(columns.shape[1]):
            stack[0], own[0], counts[0], top = nodes.roots[tree], 0, n, 0
            for i in range(n):
                alive[0, i], sets[0, i] = i, 0
            while top >= 0:
                node, count = stack[top], counts[top]
                column = nodes.feature[node]
                if count > 0 and column >= 0:
                    rule, flag = rule_at(nodes, node), 1 << bit[node]
                    path[bit[node]] = player[column]
                    missed = flag * goes_left(columns[column, row], rule, members)
                    own_left, own_right = own[top] | (flag ^ missed), own[top] | missed
                    n_left = n_right = np.uint64(0)
                    for i in range(count):
                        other, bits = alive[top, i], sets[top, i]
                        missed = flag * goes_left(
                            background[column, other], rule, members
                        )
                        left, right = bits | (flag ^ missed), bits | missed
                        alive[top + 1, n_left], sets[top + 1, n_left] = other, left
                        alive[top, n_right], sets[top, n_right] = other, right
                        n_left += np.uint64(left & own_left == 0)
                        n_right += np.uint64(right & own_right == 0)
                    own[top], own[top + 1] = own_right, own_left
                    counts[top], counts[top + 1] = n_right, n_left
                    top = push_children(nodes, stack, top)
                    continue
                for k in range(nodes.value.shape[1] * (count > 0)):
                    value = nodes.value[node, k]
                    if value != 0:
                        gains = values[row, score + k]
                        c, loss = _count_bits(own[top]), 0.0
                        for i in range(count):
                            a, w = (
                                _count_bits(sets[top, i]),
                                value * mass[alive[top, i]],
                            )
                            loss += w * _GAIN[c, a]
                            _add(sets[top, i], w * _GAIN[a, c], path, gains)
                        _add(own[top], -loss, path, gains)
                top -= 1
