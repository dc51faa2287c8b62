"""The figure of a fit: forecasts of the data that was held out, before the fit and after."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from controller.lab.figures import BLUE, GREY, ORANGE, save_figure, styled
from controller.lab.identify.identification import Identification
from controller.runtime.storage.runs import Run


def plot_fit(result: Identification, run: Run, path: Path) -> None:
    held, steps = result.held_out, result.forecast_steps
    restarts = np.arange(steps, len(held), steps)
    t = np.insert(held.t, restarts, np.nan)  # a gap parts each forecast from the next
    with styled():
        figure = Figure(figsize=(11, 1.0 + 3.9 * len(run.axes)))
        ratios = [2, 1] * len(run.axes)
        panels = figure.subplots(len(ratios), sharex=True, height_ratios=ratios)
        for axis, top, bottom in zip(run.axes, panels[::2], panels[1::2], strict=True):
            i, score = list(result.sim.plant_class.channels).index(axis), result.scores[axis]
            seen = np.isfinite(held.measured[:, i])
            top.plot(held.t[seen], held.measured[seen, i], color=GREY, lw=3, alpha=0.5, label="rig")
            measured = np.interp(held.t, held.t[seen], held.measured[seen, i])
            for name, colour, error in (
                ("configured", ORANGE, score.configured),
                ("fitted", BLUE, score.fitted),
            ):
                forecast = result.forecasts[name][:, i]
                label = f"{name} plant (RMS error {error:.2g})"
                top.plot(t, np.insert(forecast, restarts, np.nan), color=colour, label=label)
                bottom.plot(t, np.insert(forecast - measured, restarts, np.nan), color=colour)
            unit = f" ({unit})" if (unit := run.about["axes"][axis]["unit"]) else ""
            top.set_ylabel(axis + unit)
            top.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=3, borderaxespad=0)
            top.set_title(f"{axis}: fit {score.fit:.0%}", loc="left")
            bottom.set_ylabel("error" + unit)
        panels[-1].set_xlabel("time (s)")
        seconds = steps * result.recording.dt
        figure.suptitle(f"{result.sim.plant}: forecasts of {seconds:.2g} s on the data held out")
        save_figure(figure, path)
