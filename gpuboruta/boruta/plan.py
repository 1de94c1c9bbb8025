"""Screening every column, and from that the passes that each round's trees will make."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from gpuboruta.backend.arrays import Array
from gpuboruta.backend.device import Device
from gpuboruta.boruta import passes
from gpuboruta.boruta.anchors import find_anchors
from gpuboruta.boruta.blocks import TALL, TALL_BLOCK
from gpuboruta.boruta.passes import Pass
from gpuboruta.boruta.products import Orders
from gpuboruta.boruta.screens import Inflation, Interactions, MainEffects
from gpuboruta.boruta.shadows import Shuffler
from gpuboruta.data.study import Study
from gpuboruta.data.targets import Target
from gpuboruta.data.tiles import CodedTable, Tile

MOST_SEARCHED_COLUMNS = 48
Screen = Callable[[Tile, Array], Array]


@dataclass(frozen=True)
class Plan:
    """Arrays have a row for the real columns, then one for each shuffle's shadows."""

    passes: list[Pass]
    scores: list[Array | None]  # those that admit columns to each pass; None admits all
    inflation: Array


def plan_passes(table: CodedTable, study: Study, shuffler: Shuffler, n_shuffles: int) -> Plan:
    device = table.workers.device
    target, orders = study.target.to(device), _orders(shuffler, n_shuffles, device)
    measure = Inflation(target, orders)

    def screen(screens: Sequence[Screen], label: str) -> list[Array]:
        tiles = table.map(partial(_screen_tile, measure, screens), label)
        return [device.xp.concatenate(parts, axis=1) for parts in zip(*tiles, strict=True)]

    inflation, main = screen([MainEffects(target, orders)], "Screening")
    steps, scores = [_alone(target, main)], [main]
    anchors = find_anchors(table, main, target, device.put(study.groups))
    if anchors.probes is not None:
        screens: list[Screen] = [Interactions(anchors.probes, target, orders)]
        if anchors.unexplained < 0.5:  # The anchors explain most of y, and may hide weak columns.
            screens.append(MainEffects(anchors.residual, orders))
        scores += screen(screens, "Screening again")[1:]
        if study.n_rows > TALL:
            steps.append(Pass(passes.TOGETHER_TALL, target, anchors.columns, anchors.products))
        else:
            steps.append(Pass(passes.TOGETHER, target, anchors.columns))
        steps += [_alone(anchors.residual, beyond) for beyond in scores[2:]]
    if 1 < table.n_columns <= MOST_SEARCHED_COLUMNS:
        style = replace(passes.SEARCH, block=max(passes.SEARCH.block, table.n_columns))
        steps.append(Pass(style, target, np.arange(table.n_columns)))
        scores.append(None)
    return Plan(steps, scores, inflation)


def _orders(shuffler: Shuffler, n_shuffles: int, device: Device) -> Orders:
    rows = device.xp.empty((1 + n_shuffles, shuffler.n_rows), "int32")
    rows[0] = device.xp.arange(shuffler.n_rows)
    for number in range(n_shuffles):
        rows[1 + number] = device.put(shuffler.shuffle(number).inverse)
    return Orders(rows, repeats_rows=shuffler.groups is not None)


def _screen_tile(measure: Inflation, screens: Sequence[Screen], tile: Tile) -> list[Array]:
    inflation = measure(tile)
    return [inflation.T] + [screen(tile, inflation).T for screen in screens]


def _alone(target: Target, scores: Array) -> Pass:
    """Few survivors can afford more trees each, and tall data takes the smallest blocks."""
    n_standing_out = int((scores[0] > scores[1].max()).sum())
    style = replace(passes.ALONE, turns=float(np.clip(200 / (1 + n_standing_out), 0.5, 2)))
    if len(target.residual) > TALL:
        style = replace(style, block=TALL_BLOCK)
    return Pass(style, target, np.empty(0, int))
