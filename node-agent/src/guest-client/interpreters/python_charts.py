"""The data of a Matplotlib figure, read back from what is drawn."""

import re
from typing import Any

# A figure that has more gives only its type and its labels.
MAX_CHART_POINTS = 50_000


def axis_facts(axis: Any) -> dict[str, Any]:
    converter = type(axis.get_converter() if hasattr(axis, "get_converter") else axis.converter).__name__
    scale = "categorical" if "Category" in converter else "datetime" if "Date" in converter else axis.get_scale()
    # pandas draws a regular series of dates by the number of each period.
    if "Period" in converter:
        scale = "datetime"
    label = axis.get_label_text()
    unit = re.search(r"[(\[]([^()\[\]]+)[)\]]\s*$", label)
    ticks = values_on(axis, scale, axis.get_ticklocs())
    tick_labels = [text.get_text() for text in axis.get_ticklabels()]
    return {"label": label or None, "unit": unit and unit[1], "scale": scale, "ticks": ticks, "tickLabels": tick_labels}


def values_on(axis: Any, scale: str, positions: Any) -> list[Any]:
    import matplotlib.dates

    positions = [float(each) for each in positions]
    if scale == "categorical":
        return [axis.get_major_formatter()(each) or each for each in positions]
    if scale != "datetime":
        return positions
    if frequency := getattr(axis, "freq", None) or getattr(axis.axes, "freq", None):
        import pandas

        return [pandas.Period(ordinal=int(each), freq=frequency).start_time for each in positions]
    return [matplotlib.dates.num2date(each) if each == each else None for each in positions]


def label_of(artist: Any, otherwise: str) -> str:
    label = str(artist.get_label() or "_")
    return otherwise if label.startswith("_") else label


def series_of(axes: Any, facts: dict[str, Any], drawn: list[tuple[Any, Any]], name: str) -> list[dict[str, Any]]:
    def points(pairs: Any) -> list[Any]:
        return list(zip(values_on(axes.xaxis, facts["x"]["scale"], pairs[:, 0]), values_on(axes.yaxis, facts["y"]["scale"], pairs[:, 1])))

    if sum(len(pairs) for _, pairs in drawn) > MAX_CHART_POINTS:
        return []
    return [{"label": label_of(artist, f"{name} {number}"), "points": points(pairs)} for number, (artist, pairs) in enumerate(drawn)]


def category_at(axis: Any, position: float) -> str:
    """The text of the nearest tick, where the ticks are names. Else the position itself."""
    ticks = list(zip(axis.get_ticklocs(), axis.get_ticklabels()))
    if not ticks or not re.search("Category|Fixed", type(axis.get_major_locator()).__name__):
        return f"{position:.12g}"
    return min(ticks, key=lambda tick: abs(tick[0] - position))[1].get_text()


def bars_of(axes: Any, containers: list[Any]) -> list[dict[str, Any]]:
    bars = []
    for number, container in enumerate(containers):
        along = int(container.orientation == "horizontal")
        for bar, value in zip(container.patches, container.datavalues):
            label = category_at((axes.xaxis, axes.yaxis)[along], bar.get_center()[along])
            bars.append({"label": label, "group": label_of(container, f"Group {number}"), "value": value})
    return bars if len(bars) <= MAX_CHART_POINTS else []


def boxes_of(axes: Any) -> list[dict[str, Any]]:
    boxes = []
    for stats, position, along in axes.kilnbox_boxes:
        names = {"min": "whislo", "firstQuartile": "q1", "median": "med", "thirdQuartile": "q3", "max": "whishi"}
        label = category_at((axes.xaxis, axes.yaxis)[along], position)
        boxes.append({"label": label, **{name: stats[theirs] for name, theirs in names.items()}, "outliers": stats.get("fliers", [])})
    return boxes


def remember_boxes(axes_module: Any) -> None:
    """A box plot is drawn as loose lines, so its figures are noted as it is made."""
    import functools

    draw = axes_module.Axes.bxp

    @functools.wraps(draw)
    def bxp(axes: Any, bxpstats: Any, positions: Any = None, *arguments: Any, **options: Any) -> Any:
        along = int(options.get("vert") is False or options.get("orientation") == "horizontal")
        drawn = draw(axes, bxpstats, positions, *arguments, **options)
        places = range(1, len(bxpstats) + 1) if positions is None else positions
        axes.kilnbox_boxes = [*getattr(axes, "kilnbox_boxes", []), *((stats, place, along) for stats, place in zip(bxpstats, places))]
        return drawn

    axes_module.Axes.bxp = bxp


def chart_in(axes: Any) -> dict[str, Any]:
    from matplotlib.collections import PathCollection
    from matplotlib.container import BarContainer
    from matplotlib.patches import Wedge

    title = {"title": axes.get_title() or None}
    if wedges := [patch for patch in axes.patches if isinstance(patch, Wedge)]:
        return {"type": "pie", **title, "elements": [{"label": each.get_label(), "angle": each.theta2 - each.theta1, "radius": each.r} for each in wedges]}
    facts = {**title, "x": axis_facts(axes.xaxis), "y": axis_facts(axes.yaxis)}
    if hasattr(axes, "kilnbox_boxes"):
        return {"type": "box", **facts, "elements": boxes_of(axes)}
    if containers := [each for each in axes.containers if isinstance(each, BarContainer)]:
        return {"type": "bar", **facts, "elements": bars_of(axes, containers)}
    if dots := [(each, each.get_offsets()) for each in axes.collections if isinstance(each, PathCollection)]:
        return {"type": "scatter", **facts, "elements": series_of(axes, facts, dots, "Group")}
    # A line across the whole chart is no series, and neither is an empty one that is there for the legend.
    if lines := [(each, each.get_xydata()) for each in axes.lines if each.get_transform() == axes.transData and len(each.get_xydata())]:
        return {"type": "line", **facts, "elements": series_of(axes, facts, lines, "Line")}
    return {"type": "unknown", **title, "elements": []}


def chart_of(figure: Any) -> "dict[str, Any] | None":
    charts = [chart_in(axes) for axes in figure.axes if axes.get_label() != "<colorbar>" and axes.get_visible()]
    heading = figure.texts[0].get_text() if figure.texts else None
    if len(charts) > 1:
        return {"type": "multiple", "title": heading, "elements": charts}
    return {**charts[0], "title": charts[0]["title"] or heading} if charts else None
