"""Seeded, made-up inputs for the workloads."""

import base64
import datetime
import functools
import gzip
import itertools
import json
import operator
import random
import shutil
import struct

import warpscript_if as ws

START = 1_700_000_000


def readings(draw):
    sensors = [f"plant{draw.randrange(20)}.sensor{n}" for n in range(1000)]
    for n in itertools.count():
        yield f"{draw.choice(sensors)},{START * 10**6 + n * 10_000},{draw.random() * 100:.3f}\n"


def access(draw):
    paths = [f"/{draw.choice(['api', 'static', 'docs'])}/page{n}" for n in range(500)]
    statuses = [200] * 17 + [304, 404, 500]
    for n in itertools.count():
        stamp = f"14/Nov/2023:{n // 3600 % 24:02}:{n // 60 % 60:02}:{n % 60:02} +0000"
        request = (
            f'"GET {draw.choice(paths)} HTTP/1.1" {draw.choice(statuses)} {draw.randrange(90000)}'
        )
        agent = "Mozilla/5.0 (X11; Linux x86_64)"
        yield f'192.0.2.{draw.randrange(255)} - - [{stamp}] {request} "-" "{agent}"\n'


def events(draw):
    for n in itertools.count():
        time = datetime.datetime.fromtimestamp(START + n, datetime.timezone.utc).isoformat()[:19]
        place = f'"lat":{draw.uniform(43, 50):.5f},"lon":{draw.uniform(-4, 7):.5f}'
        vehicle, speed = draw.randrange(300), draw.random() * 130
        yield f'{{"vehicle":"v{vehicle}","time":"{time}Z",{place},"speed":{speed:.1f}}}\n'


def words(draw):
    vocabulary = [
        "".join(draw.choices("etaoinshrdlucmfw", k=draw.randint(2, 9))) for _ in range(30000)
    ]
    weights = list(itertools.accumulate(1 / rank for rank in range(1, 30001)))
    while True:
        yield " ".join(draw.choices(vocabulary, cum_weights=weights, k=10)).capitalize() + "\n"


def stations(draw):
    for n in itertools.count():
        time = datetime.datetime.fromtimestamp(START + n, datetime.timezone.utc).isoformat()[:19]
        site, kind = (
            draw.randrange(200),
            draw.choice(["temperature", "humidity", "pressure", "wind"]),
        )
        value = "n/a" if draw.random() < 0.01 else f"{draw.gauss(10, 15):.2f}"
        yield f"{time}Z;site{site};{kind};{value}\n"


def points(draw):
    for n in itertools.count():
        selector = f"load{{host=h{draw.randrange(400)},dc=west}}"
        yield f"{(START + n) * 10**6}// {selector} {draw.random():.4f}\n"


def orders(draw):
    for n in itertools.count():
        items = [
            {
                "sku": f"s{draw.randrange(900)}",
                "count": draw.randint(1, 5),
                "price": draw.randrange(9999) / 100,
            }
            for _ in range(draw.randint(1, 3))
        ]
        customer = {
            "name": f"c{draw.randrange(9999)}",
            "address": {"country": draw.choice(["FR", "DE", "JP"])},
        }
        yield json.dumps({"id": n, "customer": customer, "items": items}) + "\n"


def visits(draw):
    while True:
        yield f"user{draw.randrange(10**6)},{draw.randrange(500)}\n"


def accented(draw):
    vocabulary = [
        "".join(draw.choices("éèàüßñøaeilnrstÉΩжд温度", k=draw.randint(2, 9))) for _ in range(5000)
    ]
    while True:
        yield " ".join(draw.choices(vocabulary, k=8)) + "\n"


def gateways(draw):
    units = {"temperature": "C", "humidity": "%", "pressure": "hPa", "voltage": "V", "noise": "dB"}
    for n in itertools.count():
        device = draw.randrange(500)
        message = {
            "id": f"{draw.getrandbits(64):016x}",
            "received": (START + n) * 1000 + draw.randrange(1000),
            "device": {
                "serial": f"GW-{device:05}",
                "model": f"m{device % 7}",
                "firmware": {"version": f"2.{device % 4}.1", "beta": device % 11 == 0},
            },
            "tags": draw.sample(["indoor", "roof", "lab", "north", "south"], draw.randint(0, 3)),
            "readings": [
                {"kind": kind, "value": round(draw.gauss(50, 20), 2), "unit": units[kind]}
                for kind in draw.sample(list(units), draw.randint(1, 4))
            ],
            "radio": {"rssi": -draw.randrange(40, 120), "snr": round(draw.random() * 12, 1)},
        }
        if draw.random() < 0.2:
            message["note"] = draw.choice([None, 'door "B" open', "réglé\n"])
        yield json.dumps(message, separators=(",", ":")) + "\n"


def metrics(draw):
    names = ["cpu.user", "cpu.system", "mem.used", "disk.io", "net.state"]
    for n in itertools.count():
        name, host = draw.choice(names), draw.randrange(120)
        labels = f"host=web-{host:03},dc=dc{host % 3},rack=r%20{host % 10}"
        place = f"{48 + host / 100:.4f}:{2 + host / 50:.4f}" if host % 4 == 0 else ""
        value = {"mem.used": draw.randrange(10**9), "net.state": draw.choice(["'up'", "'down'"])}
        tick = START * 10**6 + n * 250_000
        yield f"{tick}/{place}/ {name}{{{labels}}} {value.get(name, round(draw.random(), 3))}\n"


def services(draw):
    levels = ["INFO"] * 12 + ["DEBUG"] * 4 + ["WARN"] * 3 + ["ERROR"]
    for n in itertools.count():
        time = datetime.datetime.fromtimestamp(START + n, datetime.timezone.utc)
        service = draw.choice(["auth", "cart", "search", "billing", "mail"])
        path = f"/v1/{service}/{draw.randrange(10**5)}?q=caf%C3%A9+{draw.randrange(50)}&page=2"
        fields = f"user=u{draw.randrange(5000)} path={path} took={draw.expovariate(0.02):.1f}ms"
        head = f"{time:%Y-%m-%d %H:%M:%S},{draw.randrange(1000):03} {draw.choice(levels):<5}"
        line = f"{head} [pool-{draw.randrange(8)}] com.shop.{service}.Handler - served {fields}"
        yield (line if draw.random() < 0.98 else "\tat com.shop.Main.run(Main.java:42)") + "\n"


def frames(draw):
    for n in itertools.count():
        alarms = draw.getrandbits(4) if draw.random() < 0.1 else 0
        fields = draw.randrange(300), START + n, draw.randrange(9000), draw.randrange(1000), alarms
        frame = struct.pack(">HIHHB", *fields)
        checksum = functools.reduce(operator.xor, frame) ^ (draw.random() < 0.01)
        yield base64.b64encode(frame + bytes([checksum])).decode() + "\n"


def wrappers(draw):
    for n in itertools.count():
        ticks = [(START + 60 * (n + 2 * i)) * 10**6 for i in range(draw.randint(20, 100))]
        watts = [round(draw.gauss(1500, 600), 1) for _ in ticks]
        series = ws.GTS("power", ticks, watts, labels={"meter": f"m{draw.randrange(300)}"})
        yield ws.run("WRAP", series)[0] + "\n"


LINES = {
    "readings.csv": (readings, 10_000_000),
    "access.log": (access, 2_000_000),
    "events.jsonl": (events, 2_000_000),
    "words.txt": (words, 2_000_000),
    "stations.csv": (stations, 3_000_000),
    "points.gts": (points, 2_000_000),
    "orders.jsonl": (orders, 1_000_000),
    "visits.csv": (visits, 5_000_000),
    "accented.txt": (accented, 1_000_000),
    "gateways.jsonl": (gateways, 500_000),
    "metrics.gts": (metrics, 1_000_000),
    "services.log": (services, 1_000_000),
    "frames.txt": (frames, 1_000_000),
    "wrappers.txt": (wrappers, 100_000),
}


def compress(source, path):
    with open(source, "rb") as plain, gzip.open(path, "wb", compresslevel=6) as packed:
        shutil.copyfileobj(plain, packed)


def to_sequence_file(source, path):
    ws.read(source).write(path, format="sequence")


def to_parquet(source, path):
    from pyarrow import csv, parquet

    names = csv.ReadOptions(column_names=["sensor", "tick", "value"])
    parquet.write_table(csv.read_csv(source, names), path)


CONVERSIONS = {
    "readings.csv.gz": compress,
    "readings.seq": to_sequence_file,
    "readings.parquet": to_parquet,
}


def input_file(folder, name, scale):
    """The file, which is made if it is not there yet."""
    path = folder / f"scale-{scale:g}" / name
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        unfinished = path.with_name(f"unfinished-{name}")
        unfinished.unlink(missing_ok=True)
        if name in CONVERSIONS:
            CONVERSIONS[name](input_file(folder, "readings.csv", scale), unfinished)
        else:
            lines, count = LINES[name]
            with open(unfinished, "w", encoding="utf-8") as file:
                file.writelines(itertools.islice(lines(random.Random(1)), int(count * scale)))
        unfinished.rename(path)
    return path
