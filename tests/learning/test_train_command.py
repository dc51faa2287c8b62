import json
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy.signal import lfilter

from controller import load_model
from controller.cli.main import main
from controller.fuzzy.files import save_model
from controller.lab.models.training_data import choose_inputs, gather, open_signals, typed_names
from controller.learning.estimator import FuzzyRegressor
from controller.runtime.rows import Rows
from controller.runtime.states import State
from controller.runtime.storage import runs


@pytest.fixture
def table():
    random = np.random.default_rng(0)
    u = np.repeat(random.uniform(-1, 1, 60), 4)
    y = lfilter([0, 0.3], [1, -0.7], u) + 0.01 * random.normal(size=240)
    frame = pd.DataFrame({"Time (ms)": 50 * np.arange(240), "u": u, "y": y})
    frame.to_csv("data.csv", index=False)
    return frame


@pytest.fixture
def train(monkeypatch, capsys):
    """Run the command in this process, which saves its imports; return all that it printed."""

    def run(line, status=0):
        monkeypatch.setattr(sys, "argv", ["anfisd", "train", *line.split()])
        with pytest.raises(SystemExit) as stopped:
            main()
        printed = capsys.readouterr()
        assert stopped.value.code == status, printed
        return printed.out + printed.err

    return run


def test_a_dynamic_model_is_reported_beside_a_linear_fit(anfisd, table):
    line = "train anfis data.csv --target y --lags 1 --holdout 40 --out m.json --json"
    report = json.loads(anfisd(*line.split()).stdout)
    model, test = load_model("m.json"), {e["free_run"]: e for e in report["errors"][-2:]}
    x = np.column_stack([table.u, table.u.shift(), table.y.shift()])[-40:]
    error = np.sqrt(np.mean((model.evaluate(x)[:, 0] - table.y[-40:]) ** 2))
    assert report["inputs"] == [each.name for each in model.inputs] == ["u", "u[k-1]", "y[k-1]"]
    assert (model.metadata["period_s"], report["rows"], report["split"]) == (0.05, 199, "time")
    assert test[False]["rmse"] == test[False]["linear_rmse"] == pytest.approx(error)
    assert test[True]["rmse"] != test[False]["rmse"]
    assert any("One rule is the best choice" in note for note in report["notes"])


def test_test_rows_do_not_reach_the_model(train, table):
    train("ts data.csv --target y --lags 1 --holdout 40 --out held.json")
    table[:-40].to_csv("head.csv", index=False)
    table.assign(y=-table.y).to_csv("other.csv", index=False)
    assert "test, free run" in train(
        "ts head.csv --target y --lags 1 --test other.csv --out m.json"
    )
    assert load_model("m.json").outputs == load_model("held.json").outputs


def test_rules_print_as_sentences_and_names_stay_text(train, table):
    table.rename(columns={"y": "$\\y[b]$"}).to_csv("data.csv", index=False)
    printed = train("interpretable data.csv --target 3 --lags 3 --out m.json --figure fit.svg")
    assert "if u[k-1] is negative then $\\y[b]$ is" in printed
    assert "linear fit, RMS error" in Path("fit.svg").read_text()


def test_an_expert_model_takes_its_columns_by_name(train, table):
    quick = "--target y --epochs 2 --validation 0"
    train(f"mamdani data.csv --inputs y[k-1],u[k-1] --sets 2 {quick} --out expert.fis")
    printed = train(f"mamdani data.csv --init expert.fis {quick} --out tuned.json")
    assert "Inputs: y[k-1], u[k-1]" in printed
    assert "by position" not in printed


def test_an_expert_model_is_matched_by_name_in_any_order(train, table):
    quick = "--epochs 1 --validation 0"
    first = "--inputs u[k-1],y[k-1],u[k-2] --target y,u --sets 2"
    train(f"mamdani data.csv {first} {quick} --out drawn.json")
    drawn = load_model("drawn.json")
    names = "u[k-1]", "y[k-1]", "u[k-2]"  # the lags of u are apart
    inputs = [replace(each, name=name) for each, name in zip(drawn.inputs, names, strict=True)]
    save_model(replace(drawn, inputs=inputs), "expert.json")
    printed = train(f"mamdani data.csv --init expert.json --target y,u {quick} --out a.json")
    train(f"mamdani data.csv --init expert.json --target u,y {quick} --out b.json")
    assert "by position" not in printed
    assert load_model("a.json").outputs == load_model("b.json").outputs


def test_the_report_says_when_a_linear_fit_is_better(train, table):
    printed = train("mamdani data.csv --target y --lags 1 --sets 2 --epochs 0 --out m.json")
    assert "The linear fit did better" in printed


def test_nnflc_takes_several_targets(train, table):
    line = "nnflc data.csv --target y,u --inputs y[k-1..2] --sets 2 --epochs 1 --validation 0"
    assert "u: training" in train(f"{line} --out m.json")
    assert [each.name for each in load_model("m.json").outputs] == ["y", "u"]


def test_lags_never_reach_across_a_missing_cell_or_a_gap_in_time(table):
    table.loc[10, "y"] = table.loc[50, "Time (ms)"] = np.nan
    table.drop(index=range(100, 105)).to_csv("data.csv", index=False)
    signals = open_signals(Path("data.csv"))
    rows = gather(signals, typed_names(signals, ["U[k+1], y[k-1..2]"]), ["y"])
    whole = table.reindex(table.index.drop(range(100, 105))).reindex(table.index)
    columns = whole.u.shift(-1), whole.y.shift(1), whole.y.shift(2), whole.y
    expected = pd.concat(columns, axis=1).dropna().to_numpy()
    assert np.hstack([rows.x, rows.y]) == pytest.approx(expected)
    assert rows.notes == ["6 of 232 rows are left out for missing values, most in 'y'"]


def test_a_run_gives_its_armed_rows_at_a_longer_period():
    rows = Rows.zeros(200, 1)
    columns, ticks = rows.columns(["depth"]), np.arange(200)
    columns["tick"][:], columns["t"][:], columns["state"][20:] = ticks, ticks / 50, State.ARMED
    columns["depth"][:], columns["depth_u"][:], columns["depth_ref"][:] = ticks, -ticks, 500
    Path("run").mkdir()
    about = {"format": runs.FORMAT, "rate_hz": 50, "axes": ["depth"]}
    Path("run", runs.ABOUT).write_text(json.dumps(about))
    table = pa.table({name: values.copy() for name, values in columns.items()})
    with pa.ipc.new_stream(f"run/{runs.segment_name(0)}", table.schema) as stream:
        stream.write_table(table)

    signals = open_signals(Path("run"), period_s=0.1)
    forward, command = (choose_inputs(signals, [name], [], 1) for name in ("depth", "depth_u"))
    assert (forward, command) == (
        ["depth[k-1]", "depth_u[k-1]"],
        ["depth_error", "depth_error[k-1]"],
    )
    assert gather(signals, forward, ["depth"]).x[:2].tolist() == [[20, -22], [25, -27]]
    assert gather(signals, command, ["depth_u"]).x[0].tolist() == [475, 480]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("anfiz data.csv --target y", "did you mean 'anfis'"),
        ("anfis data.csv --target yy", "no column 'yy'; did you mean 'y'"),
        ("anfis data.csv --target y --inputs y", "write 'y[k-1]'"),
        ("anfis data.csv --target y --lags 6 --sets 3", "use clusters"),
        ("anfis data.csv --target y --lags 150", "use fewer"),
        ("anfis data.csv --target y --sets many", "as 3,2,5"),
        ("anfis data.csv --target y --gamma 3", "--gamma is not an option of anfis"),
        ("anfis data.csv --target y --period 0.12", "0.05 s apart"),
        ("anfis data.csv --target y --holdout 900", "smaller --holdout"),
        ("anfis data.csv --target y --figure none/fit.png", "no folder none"),
        ("anfis sparse.csv --target y", "missing values, most in 'u'; fill"),
        ("mamdani data.csv --target y --init kept.json", "would replace an input"),
    ],
)
def test_bad_input_names_the_cure_and_keeps_the_old_model(train, table, line, words):
    table.assign(u=table.u[::3]).to_csv("sparse.csv", index=False)
    Path("kept.json").write_text("precious")
    assert words in train(f"{line} --out kept.json", status=2)
    assert Path("kept.json").read_text() == "precious"


def test_a_column_of_remarks_is_no_input_but_one_with_units_is_refused(train, table):
    table.assign(Notes=["fan on", ""] * 120).to_csv("noted.csv", index=False)
    assert "'Notes' has no numbers" in train("ts noted.csv --target y --out noted.json")
    assert [each.name for each in load_model("noted.json").inputs] == ["u"]
    table.assign(load="2.5 kg").to_csv("units.csv", index=False)
    assert "is not a number" in train("ts units.csv --target y --out units.json", status=2)


def test_an_interrupted_run_keeps_the_old_model(train, table, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(FuzzyRegressor, "_climb", interrupt)
    Path("kept.json").write_text("precious")
    train("anfis data.csv --target y --out kept.json", status=130)
    assert Path("kept.json").read_text() == "precious"
    assert sorted(path.name for path in Path().iterdir()) == ["data.csv", "kept.json"]
