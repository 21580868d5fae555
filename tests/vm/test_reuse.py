"""A trace adds to a collection in place only where no script could tell."""

import random

import pyarrow as pa
import pytest

import warpscript_if as ws

# How to make one, and how to give a copy of it with $i in it.
KINDS = {
    "list": ("[]", "$i +"),
    "set": ("()", "$i +"),
    "union": ("()", "( $i ) UNION"),
    "bytes": ("0 8 ->LONGBYTES 1 7 <% DROP DUP + %> FOR", "$i 8 ->LONGBYTES +"),
}
STATEMENTS = [
    "$a MORE 'a' STORE",
    "$a MORE MORE 'a' STORE",
    "$a MORE 'b' STORE",
    "$a 'b' STORE",
    "$a DUP MORE 'a' STORE 'b' STORE",
    "$a MORE DUP 'a' STORE 'b' STORE",
    "$m $m $i 2 % GET MORE $i 2 % PUT DROP",
    "$i 2 % 'k' STORE $m $m $k GET MORE $k PUT DROP",
    "$m $m 0 GET MORE 0 PUT DROP",
    "$m $m 0 GET MORE 1 PUT DROP",
    "$m $m 0 GET DUP 'b' STORE MORE 0 PUT DROP",
    "$m 0 GET 'a' STORE $a MORE 'a' STORE $m $a 0 PUT DROP",
    "$m $a MORE 0 PUT DROP",
    "$m $a 0 PUT DROP",
    "$m 1 GET MORE DROP",
    "$i 50 % 0 == <% $kept $a +! $m 0 GET +! DROP %> IFT",
    "SAVE 'c' STORE $a MORE 'a' STORE $c RESTORE",
    "MORE",
    "DUP 'b' STORE",
    "<% $m IMMUTABLE $m 0 GET MORE 0 PUT %> <% %> <% %> TRY DEPTH 1 - DROPN",
]


@pytest.mark.parametrize("kind", KINDS)
def test_the_optimiser_changes_nothing(kind, set_hot):
    chance, (new, more) = random.Random(1), KINDS[kind]
    start = f"{new} 'a' STORE {new} 'b' STORE {{ 0 {new} 1 {new} }} 'm' STORE [] 'kept' STORE {new}"
    for _ in range(150):
        body = " ".join(chance.choices(STATEMENTS, k=chance.randint(1, 4))).replace("MORE", more)
        script = f"{start} 1 120 <% 'i' STORE {body} %> FOR $a $b $m $kept"
        script += " $a 7 0 SET" * (kind == "bytes")  # which would show in any that shared its bytes
        set_hot(0)
        expected = ws.run(script)
        set_hot(2)
        assert ws.run(script) == expected, body


def test_a_list_that_is_added_to_itself_does_not_hold_itself():
    [found] = ws.run("[] 'a' STORE 1 40 <% DROP $a $a + 'a' STORE %> FOR $a -1 GET SIZE")
    assert found == 39


def test_each_group_adds_to_its_own_copy_of_a_param():

    table = pa.table({"k": [n % 3 for n in range(300)], "v": range(300)})
    job = ws.Job("$m $m 0 GET $v + 0 PUT DROP $l $v + 'l' STORE", end="[ $k [ $l $m 0 GET ] ]")
    found = dict(ws.wrap(table, job, group_by="k", params={"l": [-1], "m": {0: [-1]}}))
    assert found == {k: [[-1, *range(k, 300, 3)]] * 2 for k in range(3)}
