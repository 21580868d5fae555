"""A job with groups that no expression of Polars can say, beside Numba and Bytewax.

Each is a first run in a new process. Imports and Numba's compilation are not timed.
"""

from importlib.util import find_spec

import numpy as np
import pyarrow as pa

import warpscript_if as ws
from benchmarks.everyday_inputs import names
from benchmarks.measuring import apart, measured

MILLION = 1_000_000
CREDIT = ws.Job(  # a payment past the limit is refused, and so does not count towards the next
    begin="0 'owed' STORE 0 'refused' STORE",
    each="""$owed $amount + 'wanted' STORE
            $wanted 1000 > <% $refused 1 + 'refused' STORE %>
            <% $wanted 0 MAX 'owed' STORE %> IFTE""",
    end="[ $account $refused ]",
)


def payments(count):
    draw = np.random.default_rng(7)
    accounts = names(draw, "account{0:06}", 100_000, count).to_arrow().cast(pa.string())
    return pa.table({"account": accounts, "amount": draw.integers(-300, 400, count)})


def our_credit(table):
    return measured(lambda: dict(ws.wrap(table, CREDIT, group_by="account")))


def numba_credit(table):
    import numba

    @numba.njit("int64[:](Array(int32, 1, 'C', True), Array(int64, 1, 'C', True), int64)")
    def refusals(accounts, amounts, count):
        owed, refused = np.zeros(count, np.int64), np.zeros(count, np.int64)
        for row in range(len(accounts)):
            wanted = owed[accounts[row]] + amounts[row]
            if wanted > 1000:
                refused[accounts[row]] += 1
            else:
                owed[accounts[row]] = max(wanted, 0)
        return refused

    def run():  # Arrow numbers the keys far sooner than a Dict of Numba's would
        keys = table["account"].combine_chunks().dictionary_encode()
        amounts = table["amount"].combine_chunks().to_numpy()
        refused = refusals(keys.indices.to_numpy(), amounts, len(keys.dictionary))
        return dict(zip(keys.dictionary.to_pylist(), refused.tolist(), strict=True))

    return measured(run)


def bytewax_credit(table):
    from bytewax import operators
    from bytewax.dataflow import Dataflow
    from bytewax.testing import TestingSink, TestingSource, run_main

    def pay(state, amount):
        owed, refused = state
        return (owed, refused + 1) if owed + amount > 1000 else (max(owed + amount, 0), refused)

    pairs = list(zip(table["account"].to_pylist(), table["amount"].to_pylist(), strict=True))
    flow, results = Dataflow("credit"), []
    source = operators.input("payments", flow, TestingSource(pairs, batch_size=10_000))
    folded = operators.fold_final("pay", source, lambda: (0, 0), pay)
    operators.output("results", folded, TestingSink(results))
    cost, _ = measured(lambda: run_main(flow))
    return cost, {account: refused for account, (_, refused) in results}


def on_payments(engine, count):
    return engine(payments(count))


def main():
    for peer, engine, count in [
        ("numba", numba_credit, 10 * MILLION),
        ("bytewax", bytewax_credit, 2 * MILLION),
    ]:
        if not find_spec(peer):
            print(f"credit: {peer} is not installed")
            continue
        (own, result), (other, wanted) = (
            apart(on_payments, e, count) for e in (our_credit, engine)
        )
        assert result == wanted
        own, other = own.seconds, other.seconds
        print(f"{'credit':16}{own:7.2f} s{peer:>9}{other:7.2f} s{other / own:7.1f}x", flush=True)
