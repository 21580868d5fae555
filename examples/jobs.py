"""The .mc2 scripts beside this file, each written as a Job. Run it to see both on sensors.csv."""

from pathlib import Path

import warpscript_if as ws

HERE = Path(__file__).parent
PARAMS = {"gap": 45 * 60 * 10**6, "sites": {"boiler": "basement", "fan": "roof"}}

JOBS = {
    "sessions": ws.Job(
        begin="{} 'open' STORE",
        each="""
            $value ',' SPLIT [ 'sensor' 'tick' NULL ] LSTORE
            $tick TOLONG 'tick' STORE
            $open $sensor GET 'session' STORE
            $session ISNULL
            <% [ $tick $tick 1 ] %>
            <%
              $session [ 'first' 'last' 'count' ] LSTORE
              $tick $last - $gap >
              <% [ $sensor $session ] [ $tick $tick 1 ] %> <% [ $first $tick $count 1 + ] %> IFTE
            %>
            IFTE
            $open SWAP $sensor PUT DROP
        """,
        end="$open <% 2 ->LIST %> FOREACH",
    ),
    "lookup_join": ws.Job(
        each="""
            $value ',' SPLIT [ 'sensor' NULL 'reading' ] LSTORE
            $sites $sensor GET 'site' STORE
            $site ISNULL NOT <% [ $site $reading TODOUBLE ] %> IFT
        """,
    ),
    "hourly_means": ws.Job(
        begin="{} 'series' STORE",
        each="""
            $value ',' SPLIT [ 'sensor' 'tick' 'reading' ] LSTORE
            $series $sensor CONTAINSKEY NOT <% NEWGTS $sensor RENAME $sensor PUT %> IFT
            $sensor GET $tick TOLONG NaN NaN NaN $reading TODOUBLE ADDVALUE DROP
        """,
        end="$series <% [ SWAP bucketizer.mean 0 1 h 0 ] BUCKETIZE 0 GET SORT 2 ->LIST %> FOREACH",
    ),
}

if __name__ == "__main__":
    for name, job in JOBS.items():
        for form, script in {"classic": HERE / f"{name}.mc2", "Job": job}.items():
            records = ws.read(HERE / "sensors.csv", script, skip_lines=1, params=PARAMS)
            print(f"{name}, {form}: {list(records)}")
