import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import configs
from controller.lab.hardware import load_for_hardware
from controller.runtime.config.reader import load_config
from controller.runtime.machine import Machine
from support.errors import InputError

SMALL = """\
rate_hz: 50
axes:
  depth:
    reference: {type: constant, value: 2}
    output: {limits: [-1, 1]}
drivers:
  sim: {type: sim, plant: rov}
controllers:
  pid:
    depth: {type: pid, kp: 2.7, ki: 1e-3, kd: 1.9}
"""


def problems(text, **options):
    Path("rig.yaml").write_text(text)
    with pytest.raises(InputError) as caught:
        load_config("rig.yaml", **options)
    return caught.value.problems


def test_a_small_config_takes_its_first_driver_and_controller():
    Path("rig.yaml").write_text(SMALL)
    config = load_config("rig.yaml")
    assert (config.driver, config.controller) == ("sim", "pid")
    assert config.controllers["pid"]["depth"].ki == 0.001


def test_every_problem_is_listed_at_once_with_its_line_and_cure():
    text = SMALL.replace("50", "0").replace("kd:", "kp: 1, Kd:").replace("[-1, 1]", "[1, -1]")
    text = text.replace("rov}", "rov, delay_s: soon}") + "fallback: pdi\n"
    assert sorted(problems(text)) == [
        "rig.yaml, line 10: controllers.pid.depth.Kd: unknown key; did you mean 'kd'?",
        "rig.yaml, line 10: controllers.pid.depth.kp: already given on line 10; "
        "keep one of the two",
        "rig.yaml, line 11: fallback: 'pdi' is not defined; did you mean 'pid'?",
        "rig.yaml, line 1: rate_hz: should be greater than or equal to 0.1, but is 0",
        "rig.yaml, line 5: axes.depth.output.limits: [1.0, -1.0] is in the wrong order; "
        "write [lowest, highest]",
        "rig.yaml, line 7: drivers.sim.delay_s: should be a valid number, but is 'soon'",
    ]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("constant, value: 2", "file, path: gone.csv, column: z", "gone.csv: No such file"),
        ("type: constant", "type: sine", "unknown type 'sine'; did you mean 'sines'"),
        ("type: pid", "typ: pid", "needs a `type`"),
        ("kp: 2.7", "kp: .nan", "kp: should be a finite number"),
        ("kp: 2.7", "kp: true", "kp: should be a valid number"),
        ("kp: 2.7", "kp: 2,7", "decimal point"),
        ("kp: 2.7, ", "", "kp: missing"),
        ("plant: rov", "plant: trms", "the plant 'trms' has no 'depth'"),
        ("plant: rov", "plant: rov, params: {mas: 3}", "did you mean 'mass'"),
        ("type: sim", "type: nowhere:Driver", "cannot load 'nowhere:Driver'"),
        ("type: sim, plant: rov", "type: rov-board", "limits: missing; a physical rig needs it"),
        ("    depth: {type: pid", "    dept: {type: pid", "not an axis; did you mean 'depth'"),
        ("depth:", "state:", "cannot name an axis"),
        ("  depth:\n", "\tdepth:\n", "line 3: not YAML"),
    ],
)
def test_a_mistake_is_named(old, new, message):
    assert re.search(message, "\n".join(problems(SMALL.replace(old, new))))


@pytest.mark.parametrize(
    ("module", "source", "message"),
    [
        ("typo", "x = 1\ny = z", r"NameError: .*typo.py, line 2"),
        ("comma", "f(a b)", r"SyntaxError: .*comma.py, line 1"),
        ("other", "class Rig: ...", "no Mine in .*other.py"),
        ("drivers", "", "if that is not your file, rename yours"),
        ("suffix.py", "", "write motor:Motor"),
        ("partial", "class Mine(Driver):\n read = print", "has no method `write`"),
        ("loose", "class Mine(Driver):\n read = write = print\n Settings = dict", "must subclass"),
    ],
)
def test_a_mistake_in_a_driver_of_ones_own_is_named(module, source, message):
    header = "from drivers.base import Driver\n" * ("Driver" in source)
    Path(f"{module}.py").write_text(header + source)
    text = SMALL.replace("controllers:", f"  mine: {{type: '{module}:Mine'}}\ncontrollers:")
    assert re.search(message, "\n".join(problems(text, driver="mine")))
    assert load_config("rig.yaml").unloaded_drivers == ["mine"]
    with pytest.raises(InputError, match=message):  # and not a probe of the simulation
        load_for_hardware("rig.yaml", None, None, None)


def test_a_gain_needs_its_whole_key():
    assert "like controllers.NAME.AXIS.kp" in problems(SMALL, overrides=["kp=3"])[0]


def test_one_mistake_gives_one_message():
    with pytest.raises(InputError) as caught:
        load_config("trms", overrides=["axes.pitch.reference.hold_s=soon"])
    assert len(caught.value.problems) == 1


def test_an_alias_bomb_and_deep_nesting_are_refused():
    levels = "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))
    for text in "a0: &a0 [1]\n" + levels, "a: " + "[" * 40 + "]" * 40, "a: &a [*a]":
        assert "once aliases are expanded" in problems(text)[0]


def test_a_grid_too_large_for_the_rate_is_refused():
    inputs = {f"pitch{suffix}": {"scale": 1, "sets": 9} for suffix in ("", "_rate", "_accel")}
    law = {"type": "anfis", "kp": 1, "inputs": inputs}
    load_config("trms", overrides={"controllers.anfis.pitch": law})
    with pytest.raises(InputError, match="729 rules"):
        load_config("trms", overrides={"controllers.anfis.pitch": law, "rate_hz": 10_000})


def test_set_replaces_the_whole_value_and_leaves_its_aliases_alone():
    Path("rig.yaml").write_text(SMALL.replace("  pid:", "  pid: &pid") + "  other: *pid\n")
    config = load_config("rig.yaml", overrides=["controllers.other.depth={type: pid, kp: 1e0}"])
    assert [(c["depth"].kp, c["depth"].kd) for c in config.controllers.values()] == [
        (2.7, 1.9),
        (1.0, 0.0),
    ]


def test_a_drivers_overrides_apply_to_it_alone_and_yield_to_the_command_line():
    slow = "  slow: {type: sim, plant: rov, overrides: {rate_hz: 10, seed: 4}}\ncontrollers:"
    Path("rig.yaml").write_text(SMALL.replace("controllers:", slow))
    assert load_config("rig.yaml").rate_hz == 50
    config = load_config("rig.yaml", driver="slow", overrides=["seed=5"])
    assert (config.rate_hz, config.settings.seed) == (10, 5)


def test_paths_are_relative_to_the_config():
    Path("lab").mkdir()
    Path("lab/dive.csv").write_text("t,z\n0,1.5\n")
    text = SMALL.replace("constant, value: 2", "file, path: dive.csv, column: z")
    Path("lab/rig.yaml").write_text(text)
    config = load_config("lab/rig.yaml")
    assert config.profile("depth", config.axes["depth"].reference).extent == (1.5, 1.5)


def dotted_keys(data, prefix=""):
    for key, value in data.items() if isinstance(data, dict) else ():
        yield f"{prefix}{key}"
        yield from dotted_keys(value, f"{prefix}{key}.")


SCALARS = st.sampled_from([None, True, 0, -1, 1e300, 1e-300, 10**30, "", "x", "sim", "a:b"])
KEYS = st.sampled_from(["type", "x", 1, None])
VALUES = st.recursive(
    SCALARS, lambda v: st.lists(v, max_size=2) | st.dictionaries(KEYS, v, max_size=2)
)


@pytest.mark.parametrize("name", configs.shipped())
@given(data=st.data())
def test_any_value_at_any_key_builds_or_is_refused_in_words(name, data):
    keys = list(dotted_keys(load_config(name).as_data()))
    changes = {data.draw(st.sampled_from(keys)): data.draw(VALUES)}
    try:
        outcome = [Machine(load_config(name, overrides=changes)).config.path.name]
    except InputError as error:
        outcome = error.problems
    assert all(f"{name}.yaml" in each for each in outcome)
