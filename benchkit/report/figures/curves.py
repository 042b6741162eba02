"""Line charts, such as learning curves."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from benchkit.report.figures.axes import LegendEntry, draw_legend, draw_x_axis, draw_y_axis, fit_scale
from benchkit.report.figures.canvas import PALETTE, Canvas, Picture

_WIDTH, _HEIGHT = 480, 300


@dataclass(frozen=True)
class Curve:
    """Points in ascending order of ``x``, with optional intervals from ``low`` to ``high``. NaN values are omitted."""

    label: str
    x: Sequence[float]
    y: Sequence[float]
    low: Sequence[float] = ()
    high: Sequence[float] = ()
    dashed: bool = False


def draw_line_chart(curves: Sequence[Curve], x_title: str, y_title: str, *, log_x: bool = False) -> Picture:
    """Draw ``curves`` with distinct colour and marker pairs (up to 35). ``log_x`` is ignored unless all x > 0."""
    canvas, xs = Canvas(f"{y_title} against {x_title}"), [value for curve in curves for value in curve.x]
    x = fit_scale(xs, 0, _WIDTH, log=log_x and all(value > 0 for value in xs))
    y = fit_scale((value for curve in curves for value in (*curve.y, *curve.low, *curve.high)), _HEIGHT, 0)
    draw_x_axis(canvas, x, _HEIGHT, x_title)
    draw_y_axis(canvas, y, _WIDTH, y_title)
    legend_entries = [
        LegendEntry(curve.label, PALETTE[index % len(PALETTE)], index, not curve.dashed)
        for index, curve in enumerate(curves)
    ]
    for curve, legend_entry in zip(curves, legend_entries, strict=True):
        for x_value, low, high in zip(curve.x, curve.low, curve.high, strict=False):
            if not math.isnan(low + high):
                canvas.draw_line([(x(x_value), y(low)), (x(x_value), y(high))], legend_entry.colour)
        points = [
            (x(x_value), y(value)) for x_value, value in zip(curve.x, curve.y, strict=True) if not math.isnan(value)
        ]
        canvas.draw_line(points, legend_entry.colour, 1.8, "5 4" * curve.dashed)
        for point in points:
            legend_entry.draw_marker(canvas, *point)
    draw_legend(canvas, legend_entries, _WIDTH + 24)
    return canvas.render_picture()
