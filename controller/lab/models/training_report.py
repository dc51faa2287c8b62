"""What training came to: in words, as data, and as a figure."""

from pathlib import Path
from typing import Any

import numpy as np

from controller.fuzzy.rule_text import RuleText
from controller.lab.models.training import Comparison, Trained
from controller.learning.selection import Trial


def as_data(trained: Trained) -> dict[str, Any]:
    model, estimator = trained.model, trained.estimator
    validation = estimator.validation_
    return {
        **model.metadata,
        "rules": len(model.rules),
        "inputs": [each.name for each in model.inputs],
        "targets": [each.name for each in model.outputs],
        "split": validation and ("time" if validation.in_time_order else "shuffled"),
        "errors": [
            {
                "target": output.name,
                "part": each.part,
                "free_run": each.free_running,
                "rows": len(each.measured),
                **dict(zip(("rmse", "linear_rmse"), each.errors(index), strict=True)),
            }
            for index, output in enumerate(model.outputs)
            for each in trained.comparisons
        ],
        "tried": [
            {"structure": each.label, "rmse_to_linear": _to_linear(each, trained)}
            for each in estimator.trials_
        ],
        "notes": [*trained.notes, *_findings(trained)],
    }


def summary(trained: Trained) -> list[str]:
    model = trained.model
    facts, count = model.metadata, len(model.rules)
    size = f"{facts['structure']}, {count} rules" if count > 1 else facts["structure"]
    gamma = f", γ = {facts['gamma']:g}" if "gamma" in facts else ""
    period = f", {model.period_s:g} s apart" if model.period_s else ""
    names = (f"log({v.name})" if v.transform == "log" else v.name for v in model.inputs)
    lines = [
        f"{facts['method']}: {size}{gamma}, from {facts['rows']:,} rows{period}",
        f"Inputs: {', '.join(names)}",
        *trained.notes,
        *_findings(trained),
    ]
    if facts["method"] == "interpretable":
        text, singletons = RuleText(model.inputs, model.outputs), model.outputs[0].sets
        lines.append("")
        for rule in model.rules:
            lines.append(f"  {text.write(rule)} ({singletons[rule.then[0].set].params[0]:.4g})")
    return lines


def error_table(trained: Trained) -> tuple[list[str], list[list[object]]]:
    outputs, is_dynamic = trained.model.outputs, any(c.free_running for c in trained.comparisons)
    rows: list[list[object]] = []
    for index, output in enumerate(outputs):
        for each in trained.comparisons:
            label = f"{output.name}: " * (len(outputs) > 1) + _title(each, is_dynamic)
            errors = (error if error < 1e100 else "runs away" for error in each.errors(index))
            rows.append([label, len(each.measured), *errors])
    return ["RMS error", "rows", "model", "linear fit"], rows


def draw_fit(trained: Trained, path: Path) -> None:
    """The rows that say most about the model: test, or else validation, or else training rows."""
    from matplotlib.figure import Figure

    from controller.lab.figures import BLUE, GREY, ORANGE, save_figure, styled

    shown = [each for each in trained.comparisons if each.part == trained.comparisons[-1].part]
    outputs = trained.model.outputs
    with styled():
        figure = Figure(figsize=(11, 2.9 * len(shown) * len(outputs) + 0.3))
        axes = figure.subplots(len(shown) * len(outputs), 2, squeeze=False, width_ratios=[3, 1])
        panels = [(index, each) for index in range(len(outputs)) for each in shown]
        for (course, against), (index, each) in zip(axes, panels, strict=True):
            stride = 1 + len(each.measured) // 20_000
            rows = np.arange(0, len(each.measured), stride)
            measured, model, linear = (part[rows, index] for part in each[2:])
            margin = 0.3 * np.ptp(measured) or 1.0
            span = measured.min() - margin, measured.max() + margin
            course.plot(rows + 1, measured, color=GREY, linewidth=2.6, alpha=0.6, label="measured")
            names, errors = ("model", "linear fit"), each.errors(index)
            lines = zip(names, (model, linear), errors, (BLUE, ORANGE), (3, 2), strict=True)
            for name, values, error, colour, layer in lines:
                label, style = f"{name}, RMS error {error:.3g}", {"color": colour, "zorder": layer}
                values = values.clip(span[0] - margin, span[1] + margin)
                course.plot(rows + 1, values, label=label, **style)
                against.plot(measured, values, ".", markersize=3, rasterized=True, **style)
            course.set(xlabel="row", ylabel=outputs[index].name, ylim=span)
            course.set_title(_title(each, is_dynamic=len(shown) > 1).capitalize(), loc="left")
            course.legend(loc="upper right", ncols=3)
            against.plot(span, span, color=GREY, zorder=1)
            against.set(xlabel="measured", ylabel="predicted", xlim=span, ylim=span)
        save_figure(figure, path)


def _title(comparison: Comparison, is_dynamic: bool) -> str:
    if not is_dynamic:
        return comparison.part
    return f"{comparison.part}, {'free run' if comparison.free_running else 'one step'}"


def _to_linear(trial: Trial, trained: Trained) -> float:
    return trial.error / max(trained.estimator.linear_trial_.error, 1e-300)


def _findings(trained: Trained) -> list[str]:
    estimator = trained.estimator
    if not (validation := estimator.validation_):
        return ["No rows were held out for validation, so the training error may flatter the model"]
    found = []
    if estimator.chosen_ is estimator.linear_trial_:
        found.append("One rule is the best choice: no more rules clearly beat the linear fit")
    elif estimator.chosen_.error > max(estimator.linear_trial_.error, 1e-6):
        found.append("The linear fit did better on held-out rows; try anfis with no options")
    if not validation.in_time_order:
        found.append("Validation rows were drawn at random; for a time series, give --split time")
    if target := estimator.get_params().get("target_error"):
        error = estimator.chosen_.error * validation.samples.outputs.scale[0]
        verdict = "meets" if error <= target else "misses"
        found.append(f"The held-out error of {error:.4g} {verdict} the target of {target:g}")
    return found
