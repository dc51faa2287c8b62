"""A comparison's folder: a page that needs no other file, and the tables and figure for a paper."""

import base64
import io
import itertools
from datetime import datetime
from importlib.metadata import version
from pathlib import Path

import jinja2
from matplotlib.figure import Figure

from controller.lab.compare import report_tables as tables
from controller.lab.compare.comparison import Comparison
from controller.lab.compare.metrics import BAND, METRICS
from controller.lab.compare.report_figures import flights_figure, ratios_figure
from controller.lab.figures import styled
from support.errors import InputError
from support.files import check_unused, replacing

PAGE = "report.html"


def write_report(comparison: Comparison, folder: Path | None, command: str) -> Path:
    """Write to `folder`, or to a new one under ./comparisons, and return it."""
    with styled():
        ratios = ratios_figure(comparison)
        files = {
            PAGE: _page(comparison, ratios, command).encode(),
            "ratios.pdf": _rendered(ratios, "pdf"),
            "summary.csv": tables.summary_csv(comparison).encode(),
            "flights.csv": tables.flights_csv(comparison).encode(),
            "table.tex": tables.latex(comparison).encode(),
        }
    check_unused(folder)
    folder = folder or _new_name(comparison)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            with replacing(folder / name) as scratch:
                scratch.write_bytes(content)
    except OSError as error:
        raise InputError(
            f"{folder}: cannot create it ({error.strerror}); choose another --out"
        ) from None
    return folder


def _new_name(comparison: Comparison) -> Path:
    stem = "-".join([comparison.rig, *comparison.controllers[:2]])
    names = (Path("comparisons", f"{stem}-{number}") for number in itertools.count(1))
    return next(name for name in names if not name.exists())


def _page(comparison: Comparison, ratios: Figure, command: str) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    flights = {name: flights_figure(comparison, name) for name in comparison.pairs}
    return environment.get_template("report.html.jinja").render(
        comparison=comparison,
        tables=tables,
        metrics=METRICS,
        band=BAND,
        ratios=_embedded(ratios),
        flights={name: figure and _embedded(figure) for name, figure in flights.items()},
        command=command,
        version=version("anfisd"),
        now=datetime.now().astimezone(),
    )


def _rendered(figure: Figure, kind: str) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format=kind, dpi=120)
    return buffer.getvalue()


def _embedded(figure: Figure) -> str:
    return "data:image/png;base64," + base64.b64encode(_rendered(figure, "png")).decode()
