import json
import re
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from matplotlib.image import imread
from scipy.io import loadmat

from controller.lab.export import export_run
from controller.lab.recorded_sim import record_simulation
from controller.lab.replay import replay
from controller.lab.run_plot import plot_run
from controller.lab.stability import check_config
from controller.runtime.config.reader import load_config
from controller.runtime.storage import recorder
from controller.runtime.storage.runs import open_run
from support.errors import InputError

REVERSED = {
    "axes.depth": {"reference": {"type": "constant", "value": 3}, "output": {"limits": [-1, 1]}},
    "controllers": {"pid": {"depth": {"type": "pid", "kp": -2.7, "ki": -2, "kd": -1.9}}},
    "controller": "pid",
}


def simulate(folder="run", seconds=30, rig="trms", **overrides):
    summary = record_simulation(load_config(rig, overrides=overrides), seconds, Path(folder))
    return open_run(folder), summary


def test_pandas_opens_a_run_and_agrees_with_its_summary():
    run, summary = simulate()
    [segment] = run.folder.glob("*.arrows")
    frame = pa.ipc.open_stream(segment).read_pandas()
    assert frame.t.tolist() == [k / 100 for k in range(3000)]
    error = (frame.yaw_true - frame.yaw_ref).abs()
    assert summary["axes"]["yaw"] == pytest.approx(
        {
            "iae": error.sum() / 100,
            "rms": (error**2).mean() ** 0.5,
            "peak": error.max(),
            "effort": (frame.yaw_u**2).mean() ** 0.5,
            "activity": frame.yaw_u.diff().abs().sum() / 30,
        }
    )


def test_the_same_seed_gives_the_same_run_also_from_its_own_config():
    first, other = (simulate(f"run{seed}", seed=seed)[0].columns() for seed in (3, 4))
    again = simulate("again", rig="run3/config.yaml")[0].columns()
    assert all((first[name] == again[name]).all() for name in first)
    assert (first["pitch_u"] != other["pitch_u"]).any()


def test_replay_needs_no_outside_file_and_notices_a_changed_gain():
    Path("p.csv").write_text("t,pitch\n0,0.2\n5,0.4\n")
    reference = {"type": "file", "path": "p.csv", "column": "pitch"}
    run, _ = simulate(controller="pid", **{"axes.pitch.reference": reference})
    Path("p.csv").unlink()
    assert (replay(run)["ok"], replay(run)["ticks"]) == (True, 3000)
    config = run.folder / "config.yaml"
    config.write_text(config.read_text().replace("ki: 18.4", "ki: 18.400001"))
    assert not replay(run)["ok"]
    assert 0 < replay(run)["largest_difference"] < 1e-5


def test_a_run_in_segments_reads_by_range_and_survives_a_cut(monkeypatch):
    monkeypatch.setattr(recorder, "SEGMENT_ROWS", 20_000)
    run, _ = simulate(seconds=500)
    segments = sorted(run.folder.glob("*.arrows"))
    assert len(segments) == 3
    assert run.columns(199, 201)["tick"].tolist() == list(range(19_900, 20_100))
    assert replay(run)["ok"]
    segments[2].write_bytes(segments[2].read_bytes()[:-100])
    assert len(run.columns()["t"]) == 40_000
    segments[0].unlink()
    assert not replay(run)["ok"]


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("out.csv", lambda path: np.genfromtxt(path, delimiter=",", names=True)),
        ("out.parquet", pd.read_parquet),
        ("out.MAT", lambda path: loadmat(path, squeeze_me=True, appendmat=False)),
    ],
)
def test_an_export_holds_the_same_numbers(name, read):
    run, _ = simulate()
    assert export_run(run, Path(name), 10, 20) == 1000
    exported = read(name)
    for column, values in run.columns(10, 20).items():
        assert (np.asarray(exported[column]).astype(values.dtype) == values).all()


def test_a_plot_is_drawn_with_users_text_as_text():
    run, _ = simulate(seconds=300, **{"axes.pitch.unit": r"$\nonsense$"})
    plot_run(run, Path("run.png"), 0, np.inf)
    assert len(np.unique(imread("run.png").reshape(-1, 4)[::7], axis=0)) > 100
    with pytest.raises(InputError, match="no rows from 400 s"):
        plot_run(run, Path("run.png"), 400, np.inf)


def test_no_run_is_overwritten():
    simulate(seconds=1)
    with pytest.raises(InputError, match="already exists"):
        simulate(seconds=2)
    folders = {record_simulation(load_config("rov"), 1)["run"] for _ in range(3)}
    assert len(folders) == 3


def test_a_run_from_a_newer_version_is_refused():
    run, _ = simulate(seconds=1)
    (run.folder / "run.json").write_text(json.dumps(run.about | {"format": 2}))
    with pytest.raises(InputError, match="newer anfisd"):
        open_run(run.folder)


def test_memory_does_not_grow_with_the_length_of_a_run():
    def peak(folder, seconds):
        tracemalloc.start()
        simulate(folder, seconds, "rov")
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    simulate("warm-up", 1, "rov")
    assert peak("long", 8000) < 1.1 * peak("short", 800)


@pytest.mark.parametrize(
    ("rig", "overrides", "finding"),
    [
        ("trms", {}, None),
        ("rov", {}, None),
        ("trms", {"drivers.sim.faults": [{"type": "leak"}]}, None),
        ("trms", {"controllers.pid.pitch.kd": 0.5}, "fault|unstable"),
        ("trms", {"controllers.pid.yaw.kp": 200}, "yaw is unstable"),
        ("trms", {"axes.pitch.output.slew_per_s": 1}, "fault|unstable"),
        ("trms", {"axes.yaw.limits": [-1, 1]}, None),
        ("rov", REVERSED, "depth stays"),
        ("rov", {"drivers.sim.delay_s": 0.2}, "depth is unstable"),
        ("rov", {"drivers.sim.params.thrust_lag_s": 0.001}, "time constant below its `step_s`"),
    ],
)
def test_check_tells_stable_loops_from_unstable_ones(rig, overrides, finding):
    findings = check_config(load_config(rig, overrides=overrides))
    assert re.search(finding, findings[-1][1]) if finding else not findings


def test_exit_statuses_and_json(anfisd):
    leak = "drivers.sim.faults=[{type: leak, at_s: 1}]"
    summary = json.loads(anfisd("sim", "rov", "--set", leak, "--json", status=1).stdout)
    assert (summary["fault"]["cause"], summary["fault"]["t"]) == ("leak", 1)
    refusal = json.loads(anfisd("check", "rov", "--set", "rate_hz=0", "--json", status=2).stdout)
    assert "rate_hz" in refusal["errors"][0]
    anfisd("init", "rov")
    assert "already exists" in anfisd("init", "rov", status=2).stderr
