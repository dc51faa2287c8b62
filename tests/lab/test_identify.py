import json
from pathlib import Path

import numpy as np
import pytest
import yaml
from scipy.linalg import expm, solve_discrete_are

from controller.lab.identify.data import Recording, Stretch, read_recording
from controller.lab.identify.fitted_config import candidates, find_origin, write_fitted
from controller.lab.identify.identification import identify
from controller.lab.identify.model import Predictor
from controller.lab.recorded_sim import record_simulation
from controller.lab.simulation import Simulation
from controller.runtime.config.reader import load_config
from controller.runtime.states import State
from controller.runtime.storage.recorder import Recorder
from controller.runtime.storage.runs import open_run
from drivers.sim_settings import SimSettings
from drivers.world import plant_parameters
from plants.rov import Rov
from support.errors import InputError

CART = """
from plants.base import Channel, Plant

class Cart(Plant):
    states = ("x", "v")
    channels = {"x": Channel(resolution=0.001)}
    gain: float = 2.0
    drag: float = 1.0
    colour: float = 5.0

    @staticmethod
    def rates(p, x, u, load, dx):
        dx.x = x.v
        dx.v = p.gain * u.x - p.drag * x.v + load.x
"""
CART_RIG = """# My cart.
rate_hz: 50
axes: {x: {unit: $m, reference: {type: prbs, amplitude: 0.5, bit_s: 0.7}}}
drivers:
  sim: {type: sim, plant: "my_cart:Cart"}
controllers: {pid: {x: {type: pid, kp: 2, kd: 0.5}}}
"""


def hidden(rig, seed=1, **sim):
    changes = {f"drivers.sim.{key}": value for key, value in sim.items()}
    return load_config(rig, controller="excite", overrides=changes, seed=seed)


def recorded(config, seconds):
    record_simulation(config, seconds, Path("run"))
    return open_run("run")


def test_a_plant_of_ones_own_through_the_command(anfisd):
    Path("my_cart.py").write_text(CART)
    Path("cart.yaml").write_text(CART_RIG)
    truth = {"params": {"gain": 3.5, "drag": 0.6}, "delay_s": 0.07}
    truth["channels"] = {"x": {"load_noise": 0.05, "load_noise_s": 0.5}}
    recorded(load_config("cart.yaml", overrides={f"drivers.sim.{k}": truth[k] for k in truth}), 40)
    report = json.loads(anfisd("identify", "run", "--config", "cart.yaml", "--json").stdout)
    verdicts = {name: each["verdict"] for name, each in report["parameters"].items()}
    assert verdicts == dict.fromkeys(verdicts, "determined") | {"colour": "undetermined"}
    sim = load_config("cart-identified.yaml").sim_settings
    assert sim.params == pytest.approx(truth["params"] | {"colour": 5}, rel=0.03)
    assert sim.delay_s == pytest.approx(0.07, abs=0.002)
    assert sim.channel("x").load_noise == pytest.approx(0.05, rel=0.4)
    assert "# My cart." in Path(report["config"]).read_text()
    assert Path(report["figure"]).read_bytes().startswith(b"\x89PNG")


def test_the_filter_is_as_sure_as_the_riccati_equation_says():
    linear = {"quadratic_drag": 0, "buoyancy": 0}
    predictor = Predictor(SimSettings(type="sim", plant="rov", params=linear), dt=0.02)
    still = Stretch(np.arange(1500) * 0.02, np.zeros((1500, 1)), np.full((1500, 1), 2.0))
    _, variances = predictor.surprises(predictor.configured(0.02), Recording(0.02, (still,)))
    step = expm(0.02 * np.array([[0, 1, 0], [0, -5.18 / 26.07, 1 / 26.07], [0, 0, 0]]))
    step[2, 2] = np.exp(-0.02)
    renewal = np.diag([1e-4 * 0.005**2, 0, 0.3**2 * (1 - step[2, 2] ** 2)])
    exact = solve_discrete_are(step.T, np.eye(3, 1), renewal, [[0.005**2]])
    assert variances[-1] - 0.005**2 == pytest.approx(exact[0, 0], rel=1e-3)


def test_an_unknown_rov_with_a_slow_sensor_in_gusts():
    config = hidden("rov", spread=0.3, delay_s=0.1, sample_hz=25, gusts={"size": {"depth": 2}})
    truth, run = plant_parameters(config.sim_settings, 1), recorded(config, 100)
    known = {name: truth[name] for name in ("mass", "added_mass")}
    start = SimSettings(type="sim", plant="rov", params=known)
    result = identify(run, start, hold=known)
    assert result.findings["mass"].fitted == truth["mass"]
    for name in "quadratic_drag", "thrust_down", "thrust_up":
        assert result.values[name] == pytest.approx(truth[name], rel=0.15)
    lag = result.values["delay_s"] + result.values["thrust_lag_s"]
    assert lag == pytest.approx(0.1 + truth["thrust_lag_s"], abs=0.015)
    assert result.scores["depth"].fitted < 0.5 * result.scores["depth"].configured

    write_fitted(find_origin(run, None), result, run, Path("new.yaml"))
    new = load_config("new.yaml")
    assert (new.sim_settings.spread, new.sim_settings.gusts) == (0, None)
    assert (new.sim_settings.sample_hz, new.controller) == (25, "anfis")


def test_a_twin_rotor_is_known_only_up_to_scale():
    config = hidden("trms", params={"Mg": 0.4, "T21": 0.7}, delay_s=0.03)
    loose = ("I1", "Mg", "b1", "a1", "B1_pitch", "B2_pitch", "Kcf", "kc", "T21", "delay_s")
    start = load_config("trms").sim_settings
    hold = set(start.plant_class.model_fields) - set(loose)
    result = identify(recorded(config, 30), start, hold)
    values, findings = result.values, result.findings
    assert values["Mg"] / values["I1"] == pytest.approx(0.4 / 0.068, rel=0.03)
    assert values["T21"] == pytest.approx(0.7, rel=0.06)
    assert values["delay_s"] == pytest.approx(0.03, abs=3 * findings["delay_s"].error)
    assert findings["delay_s"].error < 0.005
    assert {findings[name].verdict for name in ("I1", "Mg", "b1")} == {"relative", "undetermined"}
    assert findings["T21"].verdict == "determined"


def test_a_reversed_rig_does_not_pass_for_a_fit():
    wrong = {"controllers.excite.depth": {"type": "manual"}, "axes.depth.watch": {}}
    wrong["controllers.excite.depth.reference"] = {
        "type": "prbs",
        "amplitude": 0.3,
        "bit_s": 0.8,
    }
    wrong |= {"drivers.sim.faults": [{"type": "reversed_actuator"}], "drivers.sim.start.depth": 15}
    run = recorded(load_config("rov", controller="excite", overrides=wrong), 20)
    assert identify(run, load_config("rov").sim_settings).fit < 0.5


def test_a_config_from_the_run_alone_is_safe_to_use():
    changes = {"axes.depth.limits": [-0.5, 9], "drivers.serial.gains_chosen": True}
    run = recorded(load_config("rov", controller="excite", overrides=changes), 1)
    data = yaml.safe_load(find_origin(run, None).text)
    assert data["axes"]["depth"]["limits"] == [-0.5, 9]
    assert (data["driver"], data["controller"]) == ("sim", "pid")
    assert "gains_chosen" not in data["drivers"]["serial"]


def test_lost_ticks_keep_their_place_and_breaks_part_the_recording():
    simulation = Simulation(hidden("rov"))
    rows, kept = simulation.advance(40), np.ones(2000, bool)
    kept[100:103] = kept[1000:1200] = False
    recorder = Recorder(simulation.machine, Path("run"), simulated=True, on_stop=print)
    recorder.write_rows(rows.where(kept))
    first, second = read_recording(open_run("run"), Rov, 0, np.inf).stretches
    assert (len(first), second.t[0]) == (1000, 24)
    assert np.flatnonzero(np.isnan(first.measured)).tolist() == [100, 101, 102]
    assert set(first.commands[99:103, 0]) == {rows.samples["u"][99, 0]}


def test_a_short_stop_is_not_taken_for_lost_ticks():
    simulation = Simulation(hidden("rov"))
    rows = simulation.advance(40)
    rows.frames["state"][1000:1020] = State.FAULT
    Recorder(simulation.machine, Path("run"), simulated=True, on_stop=print).write_rows(rows)
    stretches = read_recording(open_run("run"), Rov, 0, np.inf).stretches
    assert list(map(len, stretches)) == [1000, 980]


def test_other_plants_with_the_same_axes_are_candidates():
    sim = load_config("trms").sim_settings
    first, *others = (each.plant for each in candidates(sim, None, True))
    assert first == "trms"
    assert {"trms", "trms-polynomial", "rov"} & set(others) == {"trms-polynomial"}
    assert [each.plant for each in candidates(sim, "trms", True)] == ["trms"]
    with pytest.raises(InputError, match="did you mean 'rov'"):
        next(candidates(sim, "rof", True))


@pytest.mark.parametrize(
    ("seconds", "law", "plant", "hold", "message"),
    [
        (5, None, "rov", [], "armed for 5 s, which is too short"),
        (20, None, "rov", ["mas"], "did you mean 'mass'"),
        (20, None, "trms", [], "has no axis 'depth'"),
        (20, {"type": "pid", "kp": 0}, "rov", [], "does not change"),
    ],
)
def test_refusals(seconds, law, plant, hold, message):
    run = recorded(load_config("rov", overrides=law and {"controllers.anfis.depth": law}), seconds)
    with pytest.raises(InputError, match=message):
        identify(run, SimSettings(type="sim", plant=plant), hold)


@pytest.mark.parametrize(
    ("rig", "sim"),
    [
        ("trms", {"spread": 0.3}),
        ("trms", {"plant": "trms-polynomial"}),
        ("rov", {"spread": 0.3, "start": {"depth": 0}}),
        ("rov", {"plant": "rov-heavy", "spread": 0.3}),
    ],
)
def test_the_experiments_are_safe_on_rigs_they_were_not_made_for(rig, sim):
    for seed in range(100, 104):
        rows = Simulation(hidden(rig, seed, delay_s=0.04, **sim)).advance(60)
        assert (rows.frames["state"] == State.ARMED).all()
