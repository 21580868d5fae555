"""Collections at sizes, and under macros, that the conformance cases do not reach."""

import random
from collections import deque

import pytest

import warpscript_if as ws


def by_utf16(text):
    return text.encode("utf-16-be", "surrogatepass")


@pytest.mark.parametrize("alphabet", ["ab\0", "aé\uffff", "a\uffff😀"])
def test_sorts_strings_by_utf16_unit(alphabet):
    chance = random.Random(1)
    words = [
        "a" * chance.choice([0, 6, 7, 14, 200]) + "".join(chance.choices(alphabet, k=length % 9))
        for length in range(2000)
    ]
    assert ws.run("LSORT", words) == [sorted(words, key=by_utf16)]


@pytest.mark.parametrize("sort", ["<% 0 GET %> SORTBY", "<% 0 GET SWAP 0 GET SWAP - %> SORTWITH"])
@pytest.mark.parametrize("size", [0, 1, 2, 31, 32, 1000])
def test_sorts_are_stable(sort, size):
    chance = random.Random(size)
    pairs = [[chance.randrange(-5, 5), index] for index in range(size)]
    assert ws.run(sort, pairs) == [sorted(pairs, key=lambda pair: pair[0])]


def test_a_comparison_that_contradicts_itself_loses_no_item():
    script = "<% + 3 % 1 - %> SORTWITH LSORT"
    assert ws.run(script, list(range(500))) == [list(range(500))]


def test_a_list_serves_as_a_queue():
    chance = random.Random(2)
    stack, model = ws.Stack(), deque()
    stack.exec("[]")
    for turn in range(4000):
        if model and chance.random() < (0.3 if turn % 1000 < 500 else 0.65):
            index = chance.choice([0, 0, 0, -1, len(model) // 3])
            stack.exec(f"{index} REMOVE")
            assert stack.pop() == model[index]
            del model[index]
        else:
            stack.exec(f"'{turn}' +!")
            model.append(str(turn))
    assert stack.pop() == list(model)


def test_emptying_a_long_list_from_the_front_is_quick():
    assert ws.run("[ 500000 ] RANGE 1 499999 <% DROP 0 REMOVE DROP %> FOR") == [[499999]]


@pytest.mark.parametrize(
    "script",
    [
        "[ 1 2 3 ] DUP 'c' STORE <% $c 0 REMOVE DROP DROP %> false LMAP",
        "{ 1 2 3 4 } DUP 'c' STORE <% $c 5 6 PUT DROP %> false MMAP",
    ],
)
def test_a_macro_that_resizes_its_collection_is_told_so(script):
    with pytest.raises(ws.WarpScriptError, match="grown or shrunk"):
        ws.run(script)


def test_a_sort_is_of_the_items_that_it_began_with():
    script = "[ 'c' 'a' 'b' ] DUP 'c' STORE <% $c 0 REMOVE DROP DROP %> SORTBY"
    assert ws.run(script) == [["a", "b", "c"]]


@pytest.mark.parametrize("function", ["FLATTEN", "SHAPE", "HULLSHAPE", "[ 0 ] PERMUTE"])
def test_a_list_that_holds_itself_has_no_shape(function):
    with pytest.raises(ws.WarpScriptError, match="nested more than"):
        ws.run(f"[] DUP +! {function}")


def test_a_repeated_key_is_refused_in_optimised_code_too(set_hot):
    set_hot(1)
    with pytest.raises(ws.WarpScriptError, match="same key twice"):
        ws.run("1 50 <% 'i' STORE { 40 0 $i 0 } DROP %> FOR")


def test_indices_and_bounds_have_64_bits():
    assert ws.run("[ MAXLONG 3 - MAXLONG 2 ] RANGE") == [[2**63 - 4, 2**63 - 2]]
    assert ws.run("[ 0 1 2 ] MAXLONG MINLONG -2 SUBLIST") == [[1]]
    assert ws.run("'abc' 1 MAXLONG SUBSTRING") == ["bc"]
    with pytest.raises(ws.WarpScriptError, match="finds no index 4294967296"):
        ws.run("[ 1 ] 4294967296 GET")
    with pytest.raises(ws.WarpScriptError, match="more than a list can hold"):
        ws.run("[ MINLONG MAXLONG ] RANGE")


@pytest.mark.parametrize("size", range(0, 40, 3))
def test_sets_of_similar_strings_agree_with_python(size):
    draw = random.Random(size)
    items = ["", "a", "A", "aa", "ab", "ba", "é", "a" * 65, 0, 97, *map(str, range(20))]
    for _ in range(20):
        a, b = draw.choices(items, k=size), draw.choices(items, k=draw.randrange(12))
        code = """->SET 'b' STORE ->SET 'a' STORE
            $a SET-> $a $b DIFFERENCE SET-> $a $b INTERSECTION SET->"""
        unique = list(dict.fromkeys(a))
        parts = [[item for item in unique if (item in b) == kept] for kept in (False, True)]
        assert ws.run(code, a, b) == [unique, *parts]
