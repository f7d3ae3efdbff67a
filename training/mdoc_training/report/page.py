"""A report: sections of text, tables, figures and photos, written as one self-contained HTML file."""

import base64
import io
import json
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import jinja2
import numpy as np
from matplotlib.figure import Figure

from mdoc import __version__
from mdoc.files import write_atomically
from mdoc.scoring.decision import DISCLAIMER
from mdoc.stats.intervals import Estimate
from mdoc_training.report.plots import COLOURS

# These widths are in printed characters. A table that is wider than the page is cut into several.
_PAGE_WIDTH = 100
_CELL_MARGIN = 2
_LONGEST_WORD = 20  # a longer one may be broken anywhere


@dataclass(frozen=True)
class _Block:
    kind: str
    content: Mapping[str, object]
    private: bool = False


@dataclass
class ReportPage:
    """A report that is built block by block. All text is escaped.

    A `private` block shows photos or ids, and is left out of the shareable version.
    """

    title: str
    subtitle: str = ""
    stamp: str = ""  # printed on every figure, such as "Simulated data", since figures get copied
    _blocks: list[_Block] = field(default_factory=list)
    _figures: dict[str, bytes] = field(default_factory=dict)
    _covered: dict[str, list[str]] = field(default_factory=dict)  # the sections that cover each topic

    def _add(self, kind: str, private: bool = False, top: bool = False, **content: object) -> None:
        """Add a block at the end or, with `top`, above the first section."""
        sections = [i for i, block in enumerate(self._blocks) if block.kind == "section"]
        self._blocks.insert(
            sections[0] if top and sections else len(self._blocks), _Block(kind, content, private)
        )

    def section(self, title: str, private: bool = False) -> None:
        self._add("section", private, text=title, anchor=re.sub(r"\W+", "-", title.lower()))

    def covers(self, *topics: str) -> None:
        """Record that the current section gives these topics of the checklists, which then point to it."""
        titles = [str(block.content["text"]) for block in self._blocks if block.kind == "section"]
        for topic in topics:
            self._covered.setdefault(topic, []).append(titles[-1] if titles else "The top of the report")

    def sections_covering(self, topic: str) -> list[str]:
        return list(dict.fromkeys(self._covered.get(topic, [])))

    def text(self, text: str, private: bool = False) -> None:
        self._add("text", private, text=text)

    def warning(self, text: str, top: bool = False) -> None:
        self._add("warning", top=top, text=text)

    def bullets(self, lines: Iterable[str], private: bool = False) -> None:
        if lines := list(lines):
            self._add("bullets", private, lines=lines)

    def headline(self, tiles: Iterable[tuple[str, str, str]]) -> None:
        """Add large figures at the top, each as (name, value, small print)."""
        self._add("headline", top=True, tiles=list(tiles))

    def table(
        self, caption: str, columns: Sequence[str], rows: Iterable[Sequence[object]], private: bool = False
    ) -> None:
        """Add a table. A float or an Estimate is shown to two decimals, and NaN or None as n/a.

        A table that is too wide for A4 becomes several, each of which repeats the first column.
        """
        cells = [[show(cell) for cell in row] for row in rows]
        numeric = [
            i > 0
            and all(re.match(r"[-+<]?\s?[\d\u221e]|n/a|$", row[i]) and len(row[i]) < 40 for row in cells)
            for i in range(len(columns))
        ]
        words = [
            max(len(word) for text in column for word in text.split(" "))
            for column in zip(map(str, columns), *cells, strict=True)
        ]
        kinds = [
            "long" if length > _LONGEST_WORD else "number" if is_number else "words"
            for length, is_number in zip(words, numeric, strict=True)
        ]
        for number, part in enumerate(_printable_parts([min(n, _LONGEST_WORD) for n in words])):
            self._add(
                "table",
                private,
                caption="More columns of the table above." if number else caption,
                columns=[columns[i] for i in part],
                rows=[[row[i] for i in part] for row in cells],
                kinds=[kinds[i] for i in part],
            )

    def figure(self, name: str, figure: Figure, caption: str, private: bool = False) -> None:
        """Add a plot, which is also written as figures/NAME.svg."""
        if self.stamp:
            figure.suptitle(self.stamp, x=0.99, ha="right", fontsize=8, color=COLOURS[1])
        buffer = io.BytesIO()
        figure.savefig(buffer, format="svg", metadata={"Date": None, "Creator": None})
        name = re.sub(r"[^\w-]+", "-", name.lower())[:80]
        while name in self._figures:
            name += "-2"
        svg = self._figures[name] = buffer.getvalue()
        wide = figure.get_figwidth() > 5.5
        self._add("figure", private, source=_data_url("svg+xml", svg), caption=caption, wide=wide)

    def photos(self, title: str, caption: str, jpegs: Mapping[str, bytes], alarm: bool = False) -> None:
        """Add a card of named photos. It is always private."""
        sources = {name: _data_url("jpeg", jpeg) for name, jpeg in jpegs.items()}
        self._add("photos", True, title=title, caption=caption, sources=sources, alarm=alarm)

    def html(self, shareable: bool = False) -> str:
        environment = jinja2.Environment(
            loader=jinja2.PackageLoader(__package__, "templates"), autoescape=True, trim_blocks=True
        )
        blocks = [block for block in self._blocks if not (shareable and block.private)]
        return environment.get_template("page.html").render(
            page=self, blocks=blocks, shareable=shareable, version=__version__, disclaimer=DISCLAIMER
        )

    def write(self, folder: Path, metrics: Mapping[str, object]) -> None:
        """Write report.html, report-shareable.html, figures/ and metrics.json."""
        files = {f"figures/{name}.svg": svg for name, svg in self._figures.items()}
        files["report.html"] = self.html().encode()
        files["report-shareable.html"] = self.html(shareable=True).encode()
        files["metrics.json"] = (json.dumps(plain(metrics), indent=2) + "\n").encode()
        remove_report(folder)
        for name, content in files.items():
            write_atomically(folder / name, content)


def remove_report(folder: Path) -> None:
    """Remove an earlier report and the figures that it shows, so that none is taken for a new report's."""
    if (report := folder / "report.html").exists():
        html = report.read_bytes()
        for figure in folder.glob("figures/*.svg"):
            if f'"{_data_url("svg+xml", figure.read_bytes())}"'.encode() in html:  # not one of the user's own
                figure.unlink()
    for name in ("report.html", "report-shareable.html", "metrics.json"):
        (folder / name).unlink(missing_ok=True)


def _printable_parts(widths: Sequence[int]) -> list[list[int]]:
    """Divide a table's columns into sets that fit the page. Each set begins with the first column."""
    parts = [[0]]
    for column in range(1, len(widths)):
        if sum(widths[i] + _CELL_MARGIN for i in (*parts[-1], column)) > _PAGE_WIDTH:
            parts.append([0])
        parts[-1].append(column)
    # A table of one column looks like a mistake, so give it the column before, if that can be spared.
    if len(parts) > 1 and len(parts[-1]) == 2 and len(parts[-2]) > 3:
        parts[-1].insert(1, parts[-2].pop())
    return parts


def show(value: object, spec: str = ".2f") -> str:
    """Format a value for a table's cell. `spec` applies to a float or an Estimate."""
    if value is None or (isinstance(value, float | np.floating) and math.isnan(value)):
        return "n/a"
    return format(value, spec) if isinstance(value, float | np.floating | Estimate) else str(value)


def show_p(p: float) -> str:
    """Format a p-value."""
    return "<\u00a00.001" if p < 0.001 else show(p, ".3f")


def show_spread(values: Iterable[float], spec: str = ".2f") -> str:
    """Format the mean and standard deviation of the finite values."""
    known = [value for value in values if math.isfinite(value)]
    if len(known) < 2:
        return show(known[0] if known else None, spec)
    return f"{np.mean(known):{spec}} \u00b1 {np.std(known, ddof=1):{spec}}"


def plain(value: object) -> object:
    """Convert a value for JSON: NaN is null, and an Estimate under "auc" gives "auc" and "auc_interval"."""
    if isinstance(value, Mapping):
        flat: dict[str, object] = {}
        for key, item in value.items():
            flat[str(key)] = plain(item.value if isinstance(item, Estimate) else item)
            if isinstance(item, Estimate):
                flat[f"{key}_interval"] = plain((item.low, item.high))
        return flat
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _data_url(kind: str, data: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(data).decode()}"
