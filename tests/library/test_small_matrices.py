"""The core's work on matrices of up to 16 by 16, and NumPy's on larger ones, against NumPy."""

import numpy as np
import pytest

import warpscript_if as ws

SIDES = [1, 2, 3, 7, 16, 17]


def check(code, expected, *inputs):
    [found] = ws.run(code, *inputs)
    assert np.shape(found) == np.shape(expected), code
    np.testing.assert_allclose(found, expected, rtol=1e-9, atol=1e-12, err_msg=code)


@pytest.mark.parametrize("rows", SIDES)
@pytest.mark.parametrize("columns", SIDES)
def test_arithmetic(rows, columns):
    chance = np.random.default_rng(rows * columns)
    a, b = chance.normal(size=(2, rows, columns))
    c, v, w = (chance.normal(size=size) for size in [(columns, 4), columns, rows])
    check("->MAT", a, a.tolist())
    check("MAT->", a, np.asfortranarray(a))
    check("->VEC VEC->", v, v.tolist())
    check("->MAT", v[:, None], v)
    check("->VEC", v, v[:, None])
    check("TRANSPOSE", a.T, a)
    check("+", a + b, a, b)
    check("-", a - b, a, b)
    check("2 SWAP + 1.5 *", (2 + a) * 1.5, a)
    check("4 /", v / 4, v)
    check("*", a @ c, a, c)
    check("*", a @ v, a, v)
    check("*", w @ a, w, a)


@pytest.mark.parametrize("size", SIDES)
def test_square_matrices(size):
    for a in [*np.random.default_rng(size).normal(size=(5, size, size)), np.eye(size)[::-1]]:
        check("INV", np.linalg.inv(a), a)
        check("DET", np.linalg.det(a), a)
        check("TR", np.trace(a), a)


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("[ [ 1 2 ] [ 3 ] ] ->MAT", "one size"),
        ("[ [ 1 true ] ] ->MAT", "only numbers"),
        ("[ [ 1 2 ] ] ->MAT DUP *", "sizes that agree"),
        ("[ [ 1 2 ] ] ->MAT DUP TRANSPOSE +", "sizes that agree"),
        ("[ [ 1 2 ] ] ->MAT ->VEC", "one column"),
        ("[ [ 1 2 ] ] ->MAT DET", "square"),
        ("[ [ 1 2 ] ] ->MAT TR", "square"),
        ("[ [ 1 2 ] [ 2 4 ] ] ->MAT INV", "singular"),
    ],
)
def test_errors(code, message):
    with pytest.raises(ws.WarpScriptError, match=message):
        ws.run(code)


def test_a_key_is_the_same_however_it_was_made():
    script = "[ SWAP [ [ 1 ] [ 2 ] ] ->MAT DUP TRANSPOSE [ 1 2 ] ->VEC ] UNIQUE SIZE"
    assert ws.run(script, np.array([[1], [2]])) == [3]
