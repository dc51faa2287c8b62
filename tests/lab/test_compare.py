import csv
import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from controller.lab.compare.recorded import compare_recorded
from controller.lab.compare.report import write_report
from controller.lab.compare.report_tables import faults, headline
from controller.lab.compare.simulated import compare_simulated, usual_pair
from controller.lab.recorded_sim import record_simulation
from controller.lab.trials import run_trial
from controller.runtime.config.reader import load_config, revise
from support.errors import InputError

WEAK = {"type": "pid", "kp": 0.5, "ki": 0.1, "kd": 0.5}
SEEDS = range(1, 7)


@pytest.fixture(scope="module")
def rov():
    pid = load_config("rov").controllers["pid"]
    controllers = {"pid": pid, "weak_one": {"depth": WEAK}, "wild": {"depth": WEAK | {"kp": -3}}}
    changes = {"controllers": controllers, "controller": "pid", "scenarios.duration_s": 45}
    return load_config("rov", overrides=changes)


@pytest.fixture(scope="module")
def runs(rov, tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    for name in "pid", "weak_one":
        for seed in SEEDS:
            config = revise(rov, {"controller": name, "seed": seed})
            record_simulation(config, 20, folder / name / f"{seed * 5 % 7}-{name}")
    return folder


def test_the_command_reports_and_gates(anfisd):
    weak = f"controllers.weak.depth={json.dumps(WEAK)}"
    options = "--scenario", "steps", "--seeds", 6, "--max-ratio", 0.9, "--set", weak, "--json"
    done = anfisd("compare", "rov", "pid", "weak", "pid", *options, status=1)
    report = json.loads(done.stdout)
    against_weak, against_itself = (cell["metrics"] for cell in report["cells"])
    assert against_weak["iae"]["verdict"] == "better"
    assert {(each["ratio"], each["p"]) for each in against_itself.values()} == {(1, 1)}
    assert len(against_itself) == 6
    assert ["pid ÷ pid" in line for line in report["breaches"]] == [True]
    with Path(report["report"]).with_name("flights.csv").open() as file:
        first = next(csv.DictReader(file))
    alone = run_trial(load_config("rov"), "pid", "steps", 1)
    assert float(first["iae"]) == pytest.approx(alone.error[0] * len(alone.rows.frames) / 50)


def test_with_no_names_the_controller_meets_its_fallback(anfisd, rov):
    done = anfisd("compare", "rov", "--scenario", "steps", "--seeds", 6)
    assert "anfis ÷ pid; below 1 is better" in done.stdout
    assert usual_pair(load_config("rov"), "fuzzy") == ["fuzzy", "pid"]
    assert usual_pair(load_config("rov"), "pid") == ["pid", "anfis"]
    two = {name: rov.controllers[name] for name in ("pid", "wild")}
    assert usual_pair(revise(rov, {"controllers": two})) == ["wild", "pid"]
    with pytest.raises(InputError, match="name two controllers"):
        usual_pair(rov)


def test_a_controller_does_not_differ_from_itself(rov):
    comparison = compare_simulated(rov, ["pid", "pid"], ["sines", "spread"], SEEDS)
    assert headline(comparison, comparison.cells[0]).startswith("No difference")


def test_the_report_shows_faults_and_keeps_text_as_text(rov, tmp_path):
    comparison = compare_simulated(rov, ["wild", "weak_one"], ["sines"], SEEDS)
    assert comparison.cells[0][0].iae.verdict == "worse"
    assert faults(comparison)[0].startswith("sines: wild faulted in 6 of 6")
    odd = replace(comparison, units={"depth": r"$\x$"})
    folder = write_report(odd, tmp_path / "out", "<script>")
    page = (folder / "report.html").read_text()
    assert "&lt;script&gt;" in page
    assert "wild faulted in 6 of 6" in page
    assert page.count("src=") == page.count('src="data:image/png') == 2
    assert r"weak\_one" in (folder / "table.tex").read_text()
    with pytest.raises(InputError, match="already exists"):
        write_report(odd, folder, "")


@pytest.mark.parametrize(
    ("controllers", "scenario", "seeds", "message"),
    [
        (["pid", "pid"], "sines", range(5), r"too few pairs \(5\)"),
        (["pid", "weak"], "sines", SEEDS, "did you mean 'weak_one'"),
        (["pid", "pid"], "sine", SEEDS, "did you mean 'sines'"),
    ],
)
def test_refusals(rov, controllers, scenario, seeds, message):
    with pytest.raises(InputError, match=message):
        compare_simulated(rov, controllers, [scenario], seeds)


def test_recorded_runs_score_as_their_summaries_do(runs):
    by_folder = compare_recorded([runs / "pid", runs / "weak_one"])
    summaries = [json.loads(path.read_text()) for path in runs.glob("pid/*/summary.json")]
    iae = by_folder.cells[0][0].iae
    assert iae.candidate_mean == pytest.approx(
        sum(s["axes"]["depth"]["iae"] for s in summaries) / 6
    )
    assert iae.verdict == "better"
    assert compare_recorded(sorted(runs.glob("*/*"))).cells == by_folder.cells
    assert compare_recorded([runs / "pid"] * 2).cells[0][0].iae.verdict == "no difference"


@pytest.mark.parametrize(
    ("changes", "seconds", "message"),
    [
        ({"seed": 7}, 20, "different references for depth, from 0 s"),
        ({"seed": 6, "axes.depth.shaping_rad_s": 0.2}, 20, "different references"),
        ({"seed": 6}, 10, "flew for 10 s"),
        ({"seed": 6, "rate_hz": 100}, 20, "different axes or rates"),
        (None, 0, r"too few pairs \(5\)"),
    ],
)
def test_runs_that_are_no_pairs_are_refused(rov, runs, changes, seconds, message):
    mine = Path(shutil.copytree(runs / "pid", "mine", ignore=shutil.ignore_patterns("2-*")))
    if changes:
        record_simulation(revise(rov, changes), seconds, mine / "odd")
    with pytest.raises(InputError, match=message):
        compare_recorded([mine, runs / "weak_one"])


@pytest.mark.parametrize("window", [(0, 0), (-2, -1), (3, 2), (float("nan"), 9)])
def test_an_empty_window_is_refused(runs, window):
    with pytest.raises(InputError, match="is no time"):
        compare_recorded([runs / "pid", runs / "weak_one"], *window)


def test_a_copied_run_counts_only_once(runs):
    for copy in range(6):
        shutil.copytree(runs / "pid" / "1-pid", f"copies/{copy}")
    with pytest.raises(InputError, match="hold the same data"):
        compare_recorded([Path("copies")] * 2)


def test_a_recorded_fault_is_counted(rov, runs):
    mine = Path(shutil.copytree(runs / "pid", "=mine", ignore=shutil.ignore_patterns("2-*")))
    leak = {"seed": 6, "drivers.sim.faults": [{"type": "leak", "at_s": 3}]}
    record_simulation(revise(rov, leak), 20, mine / "leaky")
    (line,) = faults(compare_recorded([mine, runs / "weak_one"]))
    assert line.startswith("recorded: _mine faulted in 1 of 6")
    assert line.endswith("at 3 s, the leak sensor is wet")
