import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from controller import load_model
from controller.cli.main import build_app
from controller.fuzzy.files import save_model
from controller.fuzzy.model import FuzzySet, Model, Rule, Term, Variable
from controller.lab.models.model_plots import model_figure
from controller.lab.models.model_tables import evaluate_table
from support.errors import InputError
from support.tables import read_table


def run(line):
    """In this process, which has the kernels loaded already."""
    words = line.split()
    result = CliRunner().invoke(build_app(words[0]), words, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.mark.parametrize(
    ("table", "matched_by"),
    [
        ("note;DAMP;heat\na;0,5;20\nb;1;35\n", "name"),
        ("20 0.5\n35 1\n", "position"),
        ("heat,moisture,speed\n20,0.5,0\n35,1,0\n", "position"),
    ],
)
def test_eval_matches_columns_by_name_or_else_by_position(fan_file, textbook, table, matched_by):
    Path("in.csv").write_text(table)
    report = json.loads(run("eval fan.fis in.csv --out out.csv --json"))
    header, *rows = Path("out.csv").read_text().splitlines()
    expected = [textbook(load_model(fan_file), x)[0] for x in ([20, 0.5], [35, 1])]
    assert (report["matched_by"], header) == (matched_by, "speed")
    assert list(map(float, rows)) == pytest.approx(expected)


def test_eval_counts_rows_out_of_range_and_rows_with_no_rule(fan_file, anfisd):
    Path("in.csv").write_text("heat,damp\n20,0.5\n50,-99\n")
    said = anfisd("eval", fan_file, "in.csv", "--out", "out.csv").stdout
    assert "'heat' is outside [0.0, 40.0] in 1 row" in said
    assert "No rule fired for 'speed' in 1 row" in said
    assert Path("out.csv").read_text().endswith("\n50\n")


@pytest.mark.parametrize(
    ("table", "line", "message"),
    [
        ("t,heat,wet\n0,1,1\n", "eval fan.fis in.csv --out out.csv", "rename the columns"),
        ("speed,a,b\n0,1,1\n", "eval fan.fis in.csv --out out.csv", "rename the columns"),
        ("heat\n1\n", "eval fan.fis in.csv --out out.csv", "inputs are heat, damp"),
        ("heat,damp\n1,1\n2,\n", "eval fan.fis in.csv --out out.csv", "row 3, column 'damp'"),
        ("1,1\n", "eval fan.fis in.csv --out ./in.csv", "would replace an input"),
        ("1,1\n", "eval fan.fis in.csv --out fan.fis", "end the name with .csv"),
        ("", "convert fan.fis fan.fis", "would replace the input"),
        ("", "convert fan.fis out.txt", "end the name with .json or .fis"),
        ("", "show in.csv", "give a .fis, .json or .yaml file"),
        ("", "show fan.fis --at 1", "one number for each of heat, damp"),
        ("", "show fan.fis --at 1,nan", "'nan' is not a number"),
        ("", "show fan.fis --at heat=1,dmp=1", "did you mean 'damp'"),
        ("", "show fan.fis --plot fan.fis", "end the name with .png"),
    ],
)
def test_bad_input_is_refused_and_changes_no_file(fan_file, table, line, message):
    Path("in.csv").write_text(table)
    before = {path: path.read_bytes() for path in Path().iterdir()}
    with pytest.raises(InputError, match=message):
        run(line)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_eval_names_the_cell_that_a_log_scale_cannot_take(random_model):
    save_model(random_model(0, "wtaver"), "model.json")
    Path("in.csv").write_text("a,b,c\n1,1,1\n1,1,0\n")
    with pytest.raises(InputError, match="row 3, column 'c': 'c' is on a log scale"):
        run("eval model.json in.csv --out out.csv")


def test_convert_goes_there_and_back(fan_file):
    run("convert fan.fis fan.json")
    run("convert fan.json again.fis")
    assert Path("again.fis").read_text() == fan_file.read_text()


def test_show_gives_rules_in_words_and_gaps(fan_file):
    fan = load_model(fan_file)
    assert "2  if heat is very warm or damp is wet then speed is fast with 0.5" in run(
        "show fan.fis"
    )
    save_model(replace(fan, rules=fan.rules[2:]), "part.json")
    [gap] = json.loads(run("show part.json --json"))["gaps"]
    assert gap["share"] == pytest.approx(0.25, abs=0.01)


def test_show_lists_the_rules_that_fire_strongest_first(fan_file):
    lines = run("show fan.fis --at damp=1,heat=31").splitlines()
    assert [line.split()[:2] for line in lines if " if " in line] == [["0.7", "3"], ["0.5", "2"]]
    assert lines[-1] == "speed = 80"


def test_names_stay_text_in_the_terminal_and_the_plot(fan_file):
    fan_file.write_text(fan_file.read_text().replace("heat", "$\\bad$ \x1b[2J"))
    assert "$\\bad$ \\x1b[2J" in run("show fan.fis --plot fan.svg")
    assert "$\\bad$" in Path("fan.svg").read_text()


def test_the_figure_draws_the_models_own_outputs(random_model):
    model = random_model(3, "wtaver")
    *set_panels, first, _ = model_figure(model, [2], None).axes
    assert [len(panel.lines) for panel in set_panels] == [4, 4, 4]
    x, y = first.lines[0].get_data()
    assert y[100] == model.evaluate([2.25, 2.25, x[100]])[0]
    assert np.allclose(x[[0, -1]], model.inputs[2].range)


def test_importing_the_package_loads_no_numerical_library():
    script = "import sys, controller; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_eval_builds_the_past_values_that_a_model_was_trained_on():
    plane = FuzzySet("plane", "linear", (10, 1, 0))
    inputs = tuple(Variable(name, (0, 9), ()) for name in ("u[k-1]", "u"))
    rules = (Rule((), (Term(0, 0),)),)
    model = Model(inputs, (Variable("y", (0, 99), (plane,)),), rules, metadata={"period_s": 1.0})
    Path("raw.csv").write_text("t,u\n0,1\n0.5,2\n1,3\n1.5,4\n")
    values = evaluate_table(model, read_table("raw.csv")).values[:, 0]
    assert values == pytest.approx([np.nan, np.nan, 13, 24], nan_ok=True)

    Path("fast.csv").write_text("t,u\n" + "".join(f"{n / 1000},{n}\n" for n in range(1002)))
    assert evaluate_table(model, read_table("fast.csv")).values[-1, 0] == 10 * 1 + 1001
    Path("odd.csv").write_text("t,u\n0,1\n0.3,2\n0.6,3\n")
    with pytest.raises(InputError, match="steps of 1 s; resample the table"):
        evaluate_table(model, read_table("odd.csv"))
    untimed = replace(model, metadata={"period_s": "slow"})
    assert evaluate_table(untimed, read_table("odd.csv")).values[-1, 0] == 23
