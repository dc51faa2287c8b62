"""A comparison as tables: for the terminal, for a spreadsheet and for a paper."""

import csv
import io
import math
from collections.abc import Iterable, Sequence
from dataclasses import astuple, fields
from itertools import chain

from controller.lab.compare.comparison import Cell, Comparison
from controller.lab.compare.metrics import METRICS
from controller.lab.compare.statistics import Contrast

NONE = "–"


def number(value: float, style: str = ".3g") -> str:
    return NONE if math.isnan(value) else format(value, style)


def ratio(value: float) -> str:
    return number(value, ".2f" if 0.1 <= value < 100 else ".2g" if value < 0.1 else ".0f")


def interval(contrast: Contrast) -> str:
    return NONE if math.isnan(contrast.low) else f"{ratio(contrast.low)}–{ratio(contrast.high)}"


def metric_ratio(cell: Cell, metric: str) -> str:
    return ratio(cell.metrics[metric].ratio) if metric in cell.metrics else NONE


def headline(comparison: Comparison, cells: Sequence[Cell]) -> str:
    candidate, baseline = comparison.controllers[0], cells[0].baseline
    verdicts = [cell.iae.verdict for cell in cells]
    if set(verdicts) == {"no difference"}:
        return f"No difference in IAE between {candidate} and {baseline}."
    text = (
        f"By IAE, {candidate} is better than {baseline} in {verdicts.count('better')} of "
        f"{len(cells)} cases, and worse in {verdicts.count('worse')}"
    )
    if ratios := [cell.iae.ratio for cell in cells if not math.isnan(cell.iae.ratio)]:
        text += f"; the ratios run from {ratio(min(ratios))} to {ratio(max(ratios))}"
    return text + "."


def faults(comparison: Comparison) -> list[str]:
    """One line for each controller and scenario that had any."""
    lines = []
    for scenario, pairs in comparison.pairs.items():
        for index, name in enumerate(comparison.controllers):
            if failed := [pair for pair in pairs if pair.flights[index].fault]:
                lines.append(
                    f"{scenario}: {name} faulted in {len(failed)} of {len(pairs)}; "
                    f"first with {failed[0].name}: {failed[0].flights[index].fault}"
                )
    return lines


def summary_csv(comparison: Comparison) -> str:
    def row(cell: Cell, metric: str) -> list[object]:
        place = comparison.controllers[0], cell.baseline, cell.scenario, cell.axis, metric
        p_holm = cell.p_holm if metric == "iae" else ""
        return [*place, *astuple(cell.metrics[metric]), p_holm, cell.faults, cell.baseline_faults]

    header = ["candidate", "baseline", "scenario", "axis", "metric"]
    header += [each.name for each in fields(Contrast)]
    header += ["p_holm", "candidate_faults", "baseline_faults"]
    cells = chain.from_iterable(comparison.cells)
    return _csv(header, (row(cell, metric) for cell in cells for metric in cell.metrics))


def flights_csv(comparison: Comparison) -> str:
    return _csv(
        ["scenario", "pair", "controller", "axis", *METRICS, "fault"],
        (
            [scenario, pair.name, name, axis]
            + [flight.figures.get(axis, {}).get(metric, "") for metric in METRICS]
            + [flight.fault or ""]
            for scenario, pairs in comparison.pairs.items()
            for pair in pairs
            for name, flight in zip(comparison.controllers, pair.flights, strict=True)
            for axis in comparison.units
        ),
    )


def latex(comparison: Comparison) -> str:
    """One `tabular` for each baseline."""
    lines = [r"% Needs \usepackage{booktabs}. Ratios are geometric means over the pairs."]
    for cells in comparison.cells:
        names = comparison.controllers[0], cells[0].baseline
        header = ["Scenario", "Axis", "$n$", *(f"IAE, {_tex(name)}" for name in names)]
        header += ["Ratio", r"95\% CI", "$p$", "Activity ratio"]
        lines += ["", r"\begin{tabular}{llrrrrcrr}", r"\toprule", _tex_row(header), r"\midrule"]
        for cell in cells:
            iae = cell.iae
            row = [cell.scenario, cell.axis, str(iae.pairs), number(iae.candidate_mean)]
            row += [number(iae.baseline_mean), ratio(iae.ratio), interval(iae)]
            p = "$<0.001$" if iae.p < 0.001 else f"{iae.p:.3f}"
            lines.append(_tex_row([*map(_tex, row), p, _tex(metric_ratio(cell, "activity"))]))
        lines += [r"\bottomrule", r"\end{tabular}"]
    return "\n".join(lines) + "\n"


def _tex(text: str) -> str:
    """Of all that TeX would misread, names can hold only the underscore."""
    return text.replace("_", r"\_").replace(NONE, "--")


def _tex_row(cells: Sequence[str]) -> str:
    return " & ".join(cells) + r" \\"


def _csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(header)
    writer.writerows(["" if value != value else value for value in row] for row in rows)
    return text.getvalue()
