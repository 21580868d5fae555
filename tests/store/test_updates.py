"""Long runs of changes and searches, against a model made of dicts."""

import random

import pytest

import warpscript_if as ws

LATEST = "[ '' 'a' {} MAXLONG -3 ] FETCH"


def encoder(points):
    script = "NEWENCODER 'a' RENAME SWAP <% ADDVALUE %> FOREACH"
    return ws.run(script, [list(point) for point in points])[0]


@pytest.mark.parametrize("kinds", [[int], [str], [int] * 200 + [str, float]], ids=len)
@pytest.mark.parametrize("reading_chance", [0.002, 0.5])
def test_updates_in_any_order_keep_the_latest_point_of_each_tick(kinds, reading_chance):
    chance, store, model, snapshots = random.Random(1), ws.Store(), {}, []
    for turn in range(1500):
        ticks = [turn - chance.choice([0, 0, 1, 5, chance.randrange(3000)]) for _ in range(3)]
        points = [(tick, chance.choice(kinds)(chance.randrange(999))) for tick in ticks]
        store.add(encoder(points))
        model.update(points)
        if turn % 700 == 699:
            ws.run(f"'' 'a{{}}' {turn - 90} {turn - 9} 1 DELETE", store=store)
            model = {tick: model[tick] for tick in model if not turn - 90 <= tick <= turn - 9}
        if chance.random() < reading_chance or turn == 1499:
            snapshots[-5:] = *snapshots[-4:], (*store, sorted(model.items()))
            for series, expected in snapshots:  # which later updates must not have changed
                assert [(point[0], point[-1]) for point in series.points()] == expected
            assert isinstance(series, ws.GTS) == (len(set(map(type, model.values()))) == 1)


def test_a_series_is_a_gts_again_when_its_odd_value_is_replaced():
    store = ws.Store([encoder([(1, 1), (2, "x")])])
    assert isinstance(*store, ws.Encoder)
    store.add(encoder([(2, 2)]))
    assert list(store) == [ws.GTS("a", [1, 2], [1, 2])]


def test_each_fetch_sees_the_update_before_it():
    update = "NEWGTS 'a' RENAME SWAP DUP TOSTRING NaN NaN NaN 4 ROLL ADDVALUE '' UPDATE"
    [found] = ws.run(f"[ 1 600 <% {update} {LATEST} 0 GET VALUES %> FOR ]", store=ws.Store())
    assert found == [[str(n) for n in range(last, 0, -1)][:3] for last in range(1, 601)]


def test_labels_find_what_a_scan_would_as_series_come_change_and_go():
    chance, store = random.Random(2), ws.Store()

    def pairs():
        return {key: chance.choice("123") for key in chance.sample("jkl", chance.randrange(3))}

    for _ in range(1500):
        series = ws.GTS(chance.choice("ab"), [1], [1], labels=pairs(), attributes=pairs())
        delete = "TOSELECTOR '' SWAP NULL NULL 999 DELETE"
        changes = (
            ["'' UPDATE"] * 6 + ["'' META", "'' METADIFF"] * 2 + [delete] * bool(series.labels)
        )
        ws.run(chance.choice(changes), series, store=store)
        name, wanted = chance.choice(["a", "=b", "c", "~.*"]), pairs()
        assert ws.run("FIND", ["", name, wanted], store=store)[0] == [
            ws.GTS(each.name, [], [], labels=each.labels, attributes=each.attributes)
            for each in store
            if name in ("~.*", each.name, f"={each.name}")
            and wanted.items() <= {**each.attributes, **each.labels}.items()
        ]
