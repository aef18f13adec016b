"""What a figure shows, apart from how gnuplot draws it."""

from dataclasses import dataclass, field
from enum import Enum, auto

from gclab.analysis.metrics import Unit
from gclab.analysis.stats import Estimate
from gclab.report.styles import Style


class Shape(Enum):
    LINE = auto()     # markers joined by a line, with intervals
    CURVE = auto()    # the same with many points, so fewer markers
    POINTS = auto()   # markers with intervals
    GUIDE = auto()    # a thin line, there to lead the eye
    BOXES = auto()    # rectangles from x.low to x.high and y.low to y.high
    AREA = auto()     # shading from y.low to y.high
    SHADOW = auto()   # the same, paler
    WHISKERS = auto()  # intervals alone


Point = tuple[Estimate, Estimate]


@dataclass(frozen=True)
class Series:
    label: str
    style: Style
    shape: Shape
    points: list[Point]


@dataclass(frozen=True)
class Axis:
    """Ticks and limits that are not given are chosen to suit the points."""

    label: str = ""
    unit: Unit = Unit.COUNT
    log: bool = False
    ticks: dict[float, str] | None = None
    limits: tuple[float, float] | None = None


@dataclass(frozen=True)
class Failure:
    """A marker above the plot, at `x` if the failure belongs to one place on that axis."""

    style: Style
    status: str
    x: float | None = None


@dataclass(frozen=True)
class Panel:
    title: str
    x: Axis
    y: Axis
    series: list[Series]
    failures: list[Failure] = field(default_factory=list)


@dataclass(frozen=True)
class Figure:
    """`name` is the stem of its files. `rows` is set where the y axis lists names."""

    name: str
    title: str
    caption: str
    panels: list[Panel]
    legend: list[Series]
    rows: int = 0
    columns: int = 0
