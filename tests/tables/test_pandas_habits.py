"""What someone who knows pandas tries first either works, or is told what does."""

import re

import pandas as pd
import pytest

import warpscript_if as ws

FRAME = pd.DataFrame({"at": pd.to_datetime([1, 2], unit="s"), "user": ["a", "b"], "n": [1, 2]})
DOUBLE = ws.Job("$n 2 * 'twice' STORE", adds="twice")
CSV = "examples/sensors.csv"


def test_one_name_needs_no_list():
    assert ws.wrap(FRAME, DOUBLE).to_pandas()["twice"].tolist() == [2, 4]
    assert ws.to_series(FRAME, labels="user") == ws.to_series(FRAME, labels=["user"])


def test_a_series_of_pandas_becomes_one_of_ours():
    assert ws.to_series(FRAME.set_index("at").n, timeunits="ms") == [
        ws.GTS("n", [1000, 2000], [1, 2])
    ]


def test_bins_pass_through():
    frame = FRAME.assign(bin=pd.cut(FRAME.n, [1, 2, 3]))
    pd.testing.assert_series_equal(ws.wrap(frame, DOUBLE).to_pandas()["bin"], frame["bin"])


def test_an_index_may_be_a_column_too():
    frame = FRAME.set_index(["user", "at"], drop=False)
    assert list(ws.wrap(frame, DOUBLE).to_pandas()) == ["user", "at", "n", "twice"]


def test_what_pandas_computes_can_be_a_param():
    params = {"sums": FRAME.groupby("user").n.sum(), "users": FRAME.user.unique(), "no": pd.NA}
    job = ws.Job("[ $sums $user GET [ $users $no ] ]")
    assert list(ws.wrap(FRAME, job, params=params)) == [(n, [["a", "b"], None]) for n in (1, 2)]


@pytest.mark.parametrize(
    ("attempt", "cure"),
    [
        (lambda: ws.wrap(DOUBLE, FRAME), "swap the script and the input"),
        (lambda: ws.trace(FRAME, DOUBLE), "swap the script and the input"),
        (lambda: ws.run(DOUBLE, FRAME), "ws.wrap"),
        (lambda: ws.to_pandas(ws.wrap(FRAME, DOUBLE)), "records.to_pandas()"),
        (lambda: ws.to_pandas(FRAME), "ws.to_series"),
        (lambda: ws.wrap(FRAME.set_index(FRAME.n + 1)), "two columns named 'n'"),
        (lambda: ws.wrap([{"unit price": 1}], ws.Job("$unit_price")), "mean 'unit price' LOAD?"),
        (lambda: ws.wrap(FRAME, params={"m": pd.Series([1, 2], ["a", "a"])}), "has repeats"),
        (lambda: ws.wrap(FRAME.groupby("user"), DOUBLE), "group_by="),
        (lambda: ws.wrap(FRAME, DOUBLE, sort_by="at"), "did you mean order_by=?"),
        (lambda: ws.wrap(FRAME, ws.Job(""), adds=["n"]), "ws.Job(adds=...)"),
        (lambda: ws.read(CSV, format="csv", sep=","), "did you mean separator=?"),
        (lambda: ws.read(CSV, format="csv", delimiter=","), "did you mean separator=?"),
        (lambda: ws.read(CSV, format="csv", usecols=["tick"]), "did you mean columns=?"),
        (lambda: ws.wrap(FRAME, DOUBLE).to_pandas(schema={"twice": int}), '"n": "int64"'),
        (lambda: ws.wrap([(0, 0)]).to_pandas(schema={"at": "datetime64[ns]"}), "timestamp[us]"),
        (lambda: ws.wrap(FRAME, DOUBLE).head(), ".to_pandas()"),
        (lambda: ws.read_csv(CSV), 'ws.read(path, format="csv")'),
    ],
)
def test_the_error_names_the_cure(attempt, cure):
    with pytest.raises((ws.Error, AttributeError), match=re.escape(cure)):
        attempt()
