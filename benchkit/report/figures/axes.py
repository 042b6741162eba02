"""Scales with round tick values, axes and legends."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from benchkit.report.figures.canvas import GREY, LINE_HEIGHT, Canvas, truncate_label

_MAX_TICK_INTERVALS = 6


@dataclass(frozen=True)
class Scale:
    """Maps the range of ``ticks`` to the pixel range from ``start`` to ``end``."""

    ticks: list[float]
    start: float
    end: float
    is_log: bool = False

    def __call__(self, value: float) -> float:
        position, low, high = (
            math.log(number) if self.is_log else number for number in (value, self.ticks[0], self.ticks[-1])
        )
        return self.start + (self.end - self.start) * (position - low) / (high - low)


def fit_scale(values: Iterable[float], start: float, end: float, *, log: bool = False) -> Scale:
    """Return a scale that covers all ``values`` except NaN. With ``log``, the values must be positive."""
    valid_values = [value for value in values if not math.isnan(value)]
    low, high = min(valid_values, default=1), max(valid_values, default=1)
    if log:
        first, last = math.floor(math.log10(low)), math.ceil(math.log10(high))
        last, stride = max(last, first + 1), max(1, math.ceil((last - first) / _MAX_TICK_INTERVALS))
        return Scale([10.0**power for power in range(first, last + stride, stride)], start, end, is_log=True)
    if high - low < 1e-6:
        low, high = (low - 1, high) if low >= 1 else (low, high + 1)
    unit = 10.0 ** math.floor(math.log10((high - low) / _MAX_TICK_INTERVALS))
    step = next(unit * factor for factor in (1, 2, 5, 10, 20) if (high - low) / (unit * factor) <= _MAX_TICK_INTERVALS)
    first, last = math.floor(round(low / step, 6)), math.ceil(round(high / step, 6))
    return Scale([step * number for number in range(first, last + 1)], start, end)


def draw_x_axis(canvas: Canvas, x: Scale, height: float, title: str) -> None:
    """Draw vertical grid lines from 0 to ``height``, with the tick labels and ``title`` below."""
    for tick in x.ticks:
        canvas.draw_line([(x(tick), 0), (x(tick), height)])
        canvas.draw_text(x(tick), height + LINE_HEIGHT, _format_tick(tick), "middle", GREY)
    canvas.draw_text((x.start + x.end) / 2, height + 2.4 * LINE_HEIGHT, title, "middle")


def draw_y_axis(canvas: Canvas, y: Scale, width: float, title: str) -> None:
    """Draw horizontal grid lines from 0 to ``width``, with the tick labels and ``title`` on the left."""
    left = 0.0
    for tick in y.ticks:
        canvas.draw_line([(0, y(tick)), (width, y(tick))])
        left = min(left, canvas.draw_text(-10, y(tick), _format_tick(tick), "end", GREY).left)
    canvas.draw_vertical_text(left - LINE_HEIGHT, (y.start + y.end) / 2, title, "middle")


class LegendEntry(NamedTuple):
    """A legend label and the style of its marker."""

    label: str
    colour: str
    shape: int = 0
    filled: bool = True

    def draw_marker(self, canvas: Canvas, x: float, y: float) -> None:
        canvas.draw_marker(x, y, self.colour, self.shape, filled=self.filled)


def draw_legend(canvas: Canvas, entries: Iterable[LegendEntry], left: float) -> None:
    """Draw the distinct ``entries`` in a column at the x coordinate ``left``, from the top of the chart."""
    for index, entry in enumerate(dict.fromkeys(entries)):
        y = 8 + index * (LINE_HEIGHT + 4)
        entry.draw_marker(canvas, left, y)
        canvas.draw_text(left + 12, y, truncate_label(entry.label))


def _format_tick(tick: float) -> str:
    return f"{tick:,.9f}".rstrip("0").rstrip(".")
