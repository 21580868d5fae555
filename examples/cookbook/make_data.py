"""Makes up the cookbook's data, from a seed: python make_data.py FOLDER [SCALE]"""

import csv
import random
import sys
from datetime import datetime, timedelta
from pathlib import Path

START = datetime(2024, 3, 1, 8)


def times(chance, count, *gaps):
    """Rising, by one of `gaps` seconds each."""
    time = START
    for _ in range(count):
        yield time
        time += timedelta(seconds=chance.choice(gaps))


def clicks(chance, scale):
    yield "time", "user", "page"
    for time in times(chance, 24 * scale, 20, 45, 60, 90, 120, 300, 2400):
        yield time, chance.choice(["ann", "bob"]), chance.choice(["/", "/shoes", "/hats", "/cart"])


def temperatures(chance, scale):
    yield "time", "sensor", "celsius"
    levels = {"boiler": 84.0, "oven": 84.0}
    for time in times(chance, 40 * scale, 60, 60, 120, 120, 180, 1500):
        sensor = chance.choice(list(levels))
        levels[sensor] = round(85 + (levels[sensor] - 85) * 0.6 + chance.uniform(-8, 8), 1)
        yield time, sensor, levels[sensor]


def payments(chance, scale):
    yield "time", "account", "amount"
    for time in times(chance, 8 * scale, 600, 3600):
        yield time, chance.choice(["ann", "bob"]), chance.choice([100, 50, -30, -60, -80])


def alerts(chance, scale):
    yield "time", "host", "message"
    for time in times(chance, 16 * scale, 30, 60, 120, 240):
        yield time, chance.choice(["db", "web"]), chance.choice(["disk full"] * 3 + ["slow"])


def meters(chance, scale):
    yield "time", "meter", "count"
    counts = {"gas": 5200, "water": 870}
    for time in times(chance, 10 * scale, 1800):
        meter = chance.choice(list(counts))
        counts[meter] = counts[meter] * (chance.random() > 0.2) + chance.randrange(5, 40)
        yield time, meter, counts[meter]


def positions(chance, scale):
    yield "time", "van", "lat", "lon"
    places = {"van1": (48.39, -4.49), "van2": (48.11, -1.68)}
    for time in times(chance, 30 * scale, *[60] * 14, 3600):
        for van, place in places.items():
            if chance.random() < 0.8:
                places[van] = tuple(
                    round(each + chance.uniform(-0.006, 0.006), 4) for each in place
                )
                yield time, van, *places[van]


def quotes(chance, scale):
    yield "time", "symbol", "price"
    for time in times(chance, 12 * scale, 1, 2, 3):
        yield time, chance.choice(["TEA", "OIL"]), round(chance.uniform(99, 101), 2)


def trades(chance, scale):
    yield "time", "symbol", "shares"
    for time in times(chance, 6 * scale, 3, 4, 5):
        yield time, chance.choice(["TEA", "OIL"]), chance.choice([10, 25, 100])


def write(folder: Path, scale: int = 1) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for table in (clicks, temperatures, payments, alerts, meters, positions, quotes, trades):
        with open(folder / f"{table.__name__}.csv", "w", newline="") as file:
            rows = table(random.Random(table.__name__), scale)
            csv.writer(file, lineterminator="\n").writerows(rows)


if __name__ == "__main__":
    write(Path(sys.argv[1]), *map(int, sys.argv[2:]))
