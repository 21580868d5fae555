"""How FETCH, UPDATE and their kin reach an interpreter's store."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple

from warpscript_if import _core
from warpscript_if._engine.environment import Environment, SeriesStore
from warpscript_if.errors import WarpScriptError
from warpscript_if.series import Series


class Search(NamedTuple):
    """Conditions as in csrc/library/serial/selector.h, and ticks for a series' last activity."""

    name: str
    labels: Mapping[str, str]
    active_after: int | None = None
    quiet_after: int | None = None
    shows_uuid: bool = False


class Window(NamedTuple):
    """As in csrc/library/store/fetch.c."""

    start: int
    end: int
    before: int
    after: int
    skip: int
    time_step: int
    step: int
    count_limit: int
    sample: float


class Server(ABC):
    """A store that is a Warp 10 server. It finds series without their points, and then fetches."""

    @abstractmethod
    def _fetch(self, found: list[Series], window: Window, timeunits: str) -> list[Series]:
        """Each with its points, oldest first: those of the window, and any beyond its edges."""

    @abstractmethod
    def _deletable(self, selector: str) -> list[Series]: ...


def _store_of(environment: Environment) -> SeriesStore:
    if environment.store is None:
        raise WarpScriptError(
            "needs a store, as there is no Warp 10 server here: give series, the records of a job "
            "or a file of series as store="
        )
    return environment.store


def stored_series(
    environment: Environment, name: str | None, labels: Mapping[str, str] | None
) -> list[Any]:
    """The series with this name and these labels, where None is any. A server's may be left out."""
    return _store_of(environment)._find(name, labels)


def store_is_server(environment: Environment) -> bool:
    return isinstance(environment.store, Server)


def candidate_series(environment: Environment, *search: Any) -> list[Any]:
    return _store_of(environment)._search(Search(*search), environment.timeunits)


def fetch_from_server(environment: Environment, found: list[Series], *window: Any) -> list[Series]:
    assert isinstance(environment.store, Server)
    return environment.store._fetch(found, Window(*window), environment.timeunits)


def _is_off(environment: Environment, key: str) -> bool:
    """For what a stock server has turned off."""
    return environment.as_server and environment.conf.get(key) != "true"


def update_store(environment: Environment, series: list[Series]) -> None:
    if _is_off(environment, "ingress.parse.attributes"):
        series = [_core.without_attributes(each) for each in series]
    _store_of(environment)._add(series, is_script=True)


def set_stored_attributes(environment: Environment, series: list[Series], merge: bool) -> None:
    if merge and _is_off(environment, key := "ingress.attributes.allowdelta"):
        raise WarpScriptError(f"is refused by a server unless {key} is true")
    _store_of(environment)._set_attributes(series, merge=merge)


def deletable_on_server(environment: Environment, selector: str) -> list[Series]:
    assert isinstance(environment.store, Server)
    return environment.store._deletable(selector)


def delete_stored(
    environment: Environment, selector: str, found: list[Series], start: int | None, end: int | None
) -> None:
    """Deletes the points from `start` to `end`, both included, or for None the series."""
    span = None if start is None or end is None else (start, end)
    _store_of(environment)._delete(selector, found, span)


def series_statistics(_: Environment, found: list[Series]) -> dict[str, Any]:
    """What FINDSTATS gives. Attributes count as labels, and the error rate is a server's."""
    classes = Counter(series.name for series in found)
    values: defaultdict[str, set[str]] = defaultdict(set)
    for series in found:
        for name, value in (*series.labels.items(), *series.attributes.items()):
            values[name].add(value)
    return {
        "gts.estimate": len(found),
        "classes.estimate": len(classes),
        "labelnames.estimate": len(values),
        "labelvalues.estimate": len(set().union(*values.values())),
        "per.class.estimate": dict(classes),
        "per.label.value.estimate": {name: len(each) for name, each in values.items()},
        "error.rate": 0.008125,
    }
