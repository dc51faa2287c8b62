import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import signal
from scipy.integrate import solve_ivp

from drivers.base import Rig
from drivers.sim import SimDriver
from drivers.sim_settings import SimSettings
from plants.integrator import step_address
from plants.rov import Rov
from plants.trms import Trms
from support.errors import InputError

AXES = {"trms": ("pitch", "yaw"), "rov": ("depth",), "rov-heavy": ("depth",)}


def respond(plant, command, seconds, seed=0, quiet=True, rate_hz=100.0, **settings):
    """The measured and true outputs under a command that is a function of time."""
    axes = AXES[plant]
    if quiet:
        settings = {"delay_s": 0, "channels": {a: {"load_noise": 0} for a in axes}} | settings
    rig = Rig(axes, rate_hz, (0.0,) * len(axes), seed)
    driver = SimDriver(SimSettings(type="sim", plant=plant, **settings), rig)
    rows = []
    for t in np.arange(round(seconds * rate_hz)) / rate_hz:
        rows.append((driver.read(t) or [np.nan] * len(axes), driver.truth))
        driver.write(command(t), armed=True)
    return np.array(rows).swapaxes(0, 1)


def test_the_twin_rotor_follows_its_published_equations():
    u1, u2 = 1.2, -0.9

    def rates(t, state):
        psi, dpsi, _, dphi, tau1, tau2, z = state
        m1, m2 = 0.0135 * tau1**2 + 0.0924 * tau1, 0.02 * tau2**2 + 0.09 * tau2
        dz = (m1 - z) / 2
        pitch = m1 - 0.32 * np.sin(psi) - 0.006 * dpsi - 0.001 * np.tanh(dpsi / 0.01)
        pitch += 0.0163 * np.sin(2 * psi) * dphi**2 - 0.05 * m1 * dphi * np.cos(psi)
        yaw = m2 - 0.1 * dphi - 0.01 * np.tanh(dphi / 0.01) + 0.2 * (3.5 * dz + z)
        motors = (1.1 * u1 - tau1) / 1.1, 0.8 * u2 - tau2
        return [dpsi, pitch / 0.068, dphi, yaw / 0.02, *motors, dz]

    t = np.arange(1000) / 100
    exact = solve_ivp(rates, (0, 10), np.zeros(7), t_eval=t, rtol=1e-10, atol=1e-12).y[[0, 2]].T
    assert respond("trms", lambda t: (u1, u2), 10)[1] == pytest.approx(exact, abs=1e-5)


@pytest.mark.parametrize(
    ("plant", "u", "mass", "d1", "d2", "buoyancy", "full"),
    [
        ("rov", 0.5, 26.07, 5.18, 36.99, 2.0, 80),
        ("rov", -0.2, 26.07, 5.18, 36.99, 2.0, -103),
        ("rov", 0.06, 26.07, 5.18, 36.99, 2.0, 80),
        ("rov-heavy", 0.5, 32.18, 33, 190, -0.98, 160),
    ],
)
def test_the_rov_follows_its_published_equations(plant, u, mass, d1, d2, buoyancy, full):
    x = max(0, abs(u) - 0.0625) / 0.9375

    def rates(t, state):
        _, w, thrust = state
        heave = (thrust - (d1 + d2 * abs(w)) * w - buoyancy) / mass
        return [w, heave, (full * (0.4 * x + 0.6 * x**2) - thrust) / 0.15]

    exact = solve_ivp(rates, (0, 4), [2, 0, 0], t_eval=np.arange(200) / 50, rtol=1e-10, atol=1e-12)
    assert respond(plant, lambda t: [u], 4, rate_hz=50.0)[1, :, 0] == pytest.approx(exact.y[0])


def test_the_twin_rotor_has_the_published_transfer_functions():
    p = SimpleNamespace(**Trms(B2_pitch=0, B2_yaw=0).model_dump())

    def rates(point):
        dx, zero = SimpleNamespace(), SimpleNamespace(pitch=0, yaw=0)
        x = SimpleNamespace(**dict(zip(Trms.states, point, strict=False)))
        Trms.rates(p, x, SimpleNamespace(pitch=point[7], yaw=point[8]), zero, dx)
        return np.array([getattr(dx, name) for name in Trms.states])

    jacobian = np.array([(rates(h) - rates(-h)) / 2e-6 for h in 1e-6 * np.eye(9)]).T
    s = 1j * np.geomspace(0.1, 10, 20)
    published = [1.359 / np.polyval([1, 0.997, 4.786, 4.278], s), 3.6 / np.polyval([1, 6, 5, 0], s)]
    for axis, state in enumerate((0, 2)):
        a, b = jacobian[:, :7], jacobian[:, [7 + axis]]
        top, bottom = signal.ss2tf(a, b, np.eye(7)[[state]], [[0]])
        ours = np.polyval(top[0], s) / np.polyval(bottom, s)
        assert ours == pytest.approx(published[axis], rel=2e-3)


def test_one_volt_settles_at_the_known_pitch_in_whole_counts():
    measured, true = respond("trms", lambda t: (1.0, -0.3), 80)
    assert true[-1, 0] == pytest.approx(0.378, abs=1e-3)
    counts = measured * 2048 / (2 * np.pi)
    assert counts == pytest.approx(np.round(true * 2048 / (2 * np.pi)))


def test_end_stops_and_the_surface_hold():
    assert respond("trms", lambda t: (2.5, 2.5), 20)[1].max(axis=0).tolist() == [1.3, 2.9]
    assert respond("rov", lambda t: [-1], 10)[1].min() == 0


def test_a_delay_shifts_the_response():
    prompt, delayed = (
        respond("rov", lambda t: [0.5], 2, params={"buoyancy": 0}, delay_s=d)[1] for d in (0, 0.03)
    )
    assert delayed[3:] == pytest.approx(prompt[:-3], abs=1e-12)


def test_noise_has_its_stated_size_and_follows_the_seed():
    first, again, other = (respond("rov", lambda t: [0.1], 30, s, quiet=False) for s in (1, 1, 2))
    assert np.std(first[0] - first[1]) == pytest.approx(0.005, rel=0.05)
    assert (first == again).all()
    assert (first[1, -1] != other[1, -1]).all()


def test_a_gust_delivers_the_impulse_of_a_raised_cosine():
    free = {"buoyancy": 0, "linear_drag": 0, "quadratic_drag": 0}
    gusts = {"size": {"depth": 1}, "from_s": 1}
    depth = respond("rov", lambda t: [0], 6, params=free, gusts=gusts)[1, :, 0]
    assert (depth[:100] == 2).all()
    assert abs(depth[-1] - depth[-2]) * 100 * 26.07 == pytest.approx(1.5, rel=1e-3)


def test_a_change_in_mid_run_moves_the_equilibrium():
    changes = [{"at_s": 60, "scale": {"Mg": 1.25}}]
    pitch = respond("trms", lambda t: (1.0, -0.3), 120, changes=changes)[1, :, 0]
    assert np.sin(pitch[5999]) / np.sin(pitch[-1]) == pytest.approx(1.25, rel=5e-3)


class Misspelt(Rov):
    @staticmethod
    def rates(p, x, u, load, dx):
        dx.depth = p.mas


class NotNumeric(Rov):
    @staticmethod
    def rates(p, x, u, load, dx):
        dx.depth = open(p.mass)  # noqa: PTH123, SIM115


@pytest.mark.parametrize(
    ("plant", "message"),
    [(Misspelt, "did you mean 'mass'"), (NotNumeric, r"(?s)channels:\n.{,200}'open'.*test_plants")],
)
def test_a_plant_that_cannot_be_compiled_says_where(plant, message):
    with pytest.raises(InputError, match=message):
        step_address(plant)


def test_an_edited_plant_is_compiled_again_and_an_unchanged_one_is_not():
    plant = "from plants.rov import Rov\nclass Mine(Rov):\n    @staticmethod\n"
    plant += "    def rates(p, x, u, load, dx): dx.depth = {}\n"
    script = """
import numpy as np, mine, plants.integrator as it
x = np.zeros(3)
it.integrate(it.step_address(mine.Mine), np.full(11, 99.0), x, np.zeros(1), np.zeros(1), 1.0)
print(round(x[0], 9), it._compiled_step(mine.Mine).cache_hits)
"""
    results = []
    for speed in 2, 2, 3:
        Path("mine.py").write_text(plant.format(speed))
        environment = os.environ | {"NUMBA_CACHE_DIR": "cache"}
        results.append(subprocess.check_output([sys.executable, "-Bc", script], env=environment))
    assert results == [b"2.0 0\n", b"2.0 1\n", b"3.0 0\n"]
