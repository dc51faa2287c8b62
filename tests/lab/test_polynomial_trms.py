"""The polynomial twin rotor, against the source's equations as printed and solved by scipy."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp

from plants.integrator import integrate, step_address
from plants.trms_polynomial import (
    NEWTONS,
    TAIL_FORCE,
    TAIL_SPEED,
    PolynomialTrms,
    polynomial,
    rotor_speeds,
)

A, B, C, D, E, F = 0.094688, 0.11046, 0.0117, 0.001645, 0.049882, 0.006231
REST = np.arctan2(A - B, C)


def published(_, state, main_command, tail_command):
    theta, sv, _, sh, main, tail = state
    wm = np.polyval([90.99, 599.73, -129.26, -1238.64, 63.45, 1283.41, 0], main)
    wt = np.polyval([2020, -194.69, -4283.15, 262.27, 3796.83, 0], tail)
    kb = 5 / (2.895 * 2048)
    fv = kb * np.polyval([-3.48e-12, 1.09e-9, 4.123e-6, -1.632e-4, 9.544e-2, 0], wm)
    fh = kb * np.polyval([-3e-14, -1.595e-11, 2.511e-7, -1.808e-4, 8.01e-2, 0], wt)
    jh = D * np.sin(theta) ** 2 + E * np.cos(theta) ** 2 + F
    ov, oh = sv + 1.6543e-5 * wt / 0.055846, sh + 2.65e-5 * wm * np.cos(theta) / jh
    gravity = 9.81 * ((A - B) * np.cos(theta) - C * np.sin(theta))
    whirl = 0.5 * oh**2 * (A + B + C) * np.sin(2 * theta)
    return [
        ov,
        (0.24 * fv - 0.00545371 * ov + gravity - whirl) / 0.055846,
        oh,
        (0.25 * fh * np.cos(theta) - 0.0095 * oh) / jh,
        (main_command - main) / 1.432,
        (tail_command - tail) / 0.3842,
    ]


def after(seconds, volts, **params):
    p = np.array(list(PolynomialTrms(**params).model_dump().values()))
    x, step = np.zeros(6), step_address(PolynomialTrms)
    for _ in range(round(seconds * 100)):
        integrate(step, p, x, np.array(volts), np.zeros(2), 0.01)
    return x


@pytest.mark.parametrize("volts", [(1.0, 0.1), (0.6, -0.2), (-0.5, 0.5)])
def test_it_moves_as_the_published_equations_do(volts):
    commands = tuple(each / 2.5 for each in volts)
    exact = solve_ivp(published, (0, 4), [REST, 0, 0, 0, 0, 0], args=commands, rtol=1e-9, atol=1e-9)
    assert after(4, volts) + np.eye(6)[0] * REST == pytest.approx(exact.y[:, -1], abs=1e-4)


def test_it_hangs_at_zero_and_is_level_at_81_percent():
    assert not after(5, (0.0, 0.0)).any()
    assert pytest.approx(-0.93, abs=0.005) == PolynomialTrms().rest
    assert after(40, (0.81 * 2.5, 0.0), kv=0.1)[0] + REST == pytest.approx(0, abs=0.02)


def test_the_tail_is_lopsided():
    speeds = [polynomial(TAIL_SPEED, u) for u in (1.0, -1.0)]
    forces = [NEWTONS * polynomial(TAIL_FORCE, speed) for speed in speeds]
    assert forces == pytest.approx([0.23, -0.98], abs=0.01)
    assert rotor_speeds(-1.0, -1.0) == (-568, -1381)  # the clamps take a little off full reverse
