"""Finds what collides in an SVG picture, with Helvetica's own character widths."""

import itertools
import xml.etree.ElementTree as ET
from typing import NamedTuple

SVG = "{http://www.w3.org/2000/svg}"

# Thousandths of an em, from the space to the tilde.
REGULAR = """278 278 355 556 556 889 667 191 333 333 389 584 278 333 278 278 556 556 556 556 556 556
556 556 556 556 278 278 584 584 584 556 1015 667 667 722 722 667 611 778 722 278 500 667 556 833 722
778 667 778 722 667 611 722 667 944 667 667 611 278 278 278 469 556 333 556 556 500 556 556 278 556
556 222 222 500 222 833 556 556 556 556 333 500 278 556 500 722 500 500 500 334 260 334 584"""
BOLD = """278 333 474 556 556 889 722 238 333 333 389 584 278 333 278 278 556 556 556 556 556 556
556 556 556 556 333 333 584 584 584 611 975 722 722 722 722 667 611 778 722 278 556 722 611 833 722
778 667 778 722 667 611 722 667 944 667 667 611 333 278 333 584 556 333 556 611 556 611 556 333 611
611 278 278 556 278 889 611 611 611 611 389 556 333 611 556 778 556 556 500 389 280 389 584"""
WIDTHS = {
    bold: {chr(32 + i): int(width) for i, width in enumerate(table.split())}
    for bold, table in ((False, REGULAR), (True, BOLD))
}


class Area(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float
    text: str = ""

    def overlaps(self, other, slack=0.2):
        return (
            min(self.right, other.right) - max(self.left, other.left) > slack
            and min(self.bottom, other.bottom) - max(self.top, other.top) > slack
        )

    def holds(self, other):
        return (
            self.left <= other.left
            and other.right <= self.right
            and self.top <= other.top
            and other.bottom <= self.bottom
        )

    def is_crossed(self, start, end, slack=0.2):
        """Whether a segment enters the inside, by clipping it to each axis in turn."""
        first, last = 0.0, 1.0
        for a, b, low, high in (
            (start[0], end[0], self.left + slack, self.right - slack),
            (start[1], end[1], self.top + slack, self.bottom - slack),
        ):
            if max(a, b) <= low or min(a, b) >= high:
                return False
            if a != b:
                enter, leave = sorted(((low - a) / (b - a), (high - a) / (b - a)))
                first, last = max(first, enter), min(last, leave)
        return first < last


def text_area(element):
    size, text = float(element.get("font-size")), element.text or ""
    widths = WIDTHS[element.get("font-weight") == "bold"]
    width = sum(widths.get(c, 1000) for c in text) * size / 1000
    shift = {None: 0, "middle": 0.5, "end": 1}[element.get("text-anchor")]
    x, y = float(element.get("x")) - shift * width, float(element.get("y"))
    return Area(x, y - 0.8 * size, x + width, y + 0.22 * size, text)


def box_area(element):
    x, y, width, height = (float(element.get(key)) for key in ("x", "y", "width", "height"))
    return Area(x, y, x + width, y + height)


class Picture:
    def __init__(self, svg):
        self.root = ET.fromstring(svg)
        self.page = Area(0, 0, float(self.root.get("width")), float(self.root.get("height")))
        self.texts = [text_area(e) for e in self.root.iter(SVG + "text")]
        self.boxes = {box_area(e): e for e in self.root.iter(SVG + "rect") if e.get("x")}
        self.lines = [
            [tuple(map(float, point.split(","))) for point in e.get("points").split()]
            for e in self.root.iter(SVG + "polyline")
        ]

    def words(self):
        return [area.text for area in self.texts]

    def box_of(self, heading):
        (box,) = [b for t in self.texts if t.text == heading for b in self.boxes if b.holds(t)]
        return box

    def is_dashed(self, heading):
        return "stroke-dasharray" in self.boxes[self.box_of(heading)].attrib

    def faults(self):
        areas = [*self.texts, *self.boxes]
        for group in (self.texts, self.boxes):
            for a, b in itertools.combinations(group, 2):
                if a.overlaps(b):
                    yield f"{a} overlaps {b}"
        for text, box in itertools.product(self.texts, self.boxes):
            if text.overlaps(box) and not box.holds(text):
                yield f"{text} is on the edge of {box}"
        for line in self.lines:
            xs, ys = zip(*line)
            extent = Area(min(xs), min(ys), max(xs), max(ys))
            if not self.page.holds(extent):
                yield f"the line from {line[0]} leaves the page"
            for area in areas:
                if area.overlaps(extent, -1) and any(map(area.is_crossed, line, line[1:])):
                    yield f"the line from {line[0]} to {line[-1]} crosses {area}"
        yield from (f"{area} is off the page" for area in areas if not self.page.holds(area))
