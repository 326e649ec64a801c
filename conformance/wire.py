"""Reads a plugin's stdout the way the Netdata daemon does."""

from __future__ import annotations

import json
import re
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

LOCALHOST = ""
MAX_CHART_ID = 1199

_WORD = re.compile(r"""'((?:\\.|[^'])*)'?|"((?:\\.|[^"])*)"?|((?:\\.|[^ \t\r\n\f\v=])+)""", re.S)
_INTEGER = re.compile(r"[+-]?\d+")
_FLOAT = re.compile(r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?|nan|inf")
_IGNORED = {"FLUSH", "LABEL", "OVERWRITE", "TRUST_DURATIONS", "PLUGIN_KEEPALIVE", "FUNCTION_PROGRESS"}


class Violation(Exception):
    """A line for which the daemon would stop or disable the plugin, or store a wrong value."""


def split(line: str) -> list[str]:
    return [match.group(match.lastindex or 0) for match in _WORD.finditer(line)][:30]


@dataclass
class Dimension:
    name: str
    algorithm: str
    multiplier: int
    divisor: int
    options: set[str]
    is_float: bool


@dataclass
class Sample:
    at: float
    values: dict[str, float | None]


@dataclass
class Chart:
    host: str
    id: str
    title: str = ""
    units: str = ""
    family: str = ""
    context: str = ""
    kind: str = "line"
    priority: int = 1000
    update_every: int = 1
    plugin: str = ""
    module: str = ""
    options: set[str] = field(default_factory=set)
    labels: dict[str, str] = field(default_factory=dict)
    dimensions: dict[str, Dimension] = field(default_factory=dict)
    variables: dict[str, float] = field(default_factory=dict)
    samples: list[Sample] = field(default_factory=list)
    times_obsoleted: int = 0

    @property
    def obsolete(self) -> bool:
        return "obsolete" in self.options

    @property
    def last(self) -> dict[str, float | None]:
        return self.samples[-1].values if self.samples else {}

    def shape(self) -> dict[str, Any]:
        """All that dashboards, alerts and stored history depend on, less the values."""
        return {
            "context": self.context,
            "title": self.title,
            "units": self.units,
            "family": self.family,
            "kind": self.kind,
            "priority": self.priority,
            "labels": dict(sorted(self.labels.items())),
            "variables": sorted(self.variables),
            "dimensions": {
                id: [d.name, d.algorithm, d.multiplier, d.divisor, *sorted(d.options & {"hidden"})]
                for id, d in sorted(self.dimensions.items())
            },
        }


@dataclass
class Host:
    hostname: str
    labels: dict[str, str]


@dataclass
class Result:
    code: int
    content_type: str
    body: str
    at: float

    def json(self) -> Any:
        return json.loads(self.body)


class Reader:
    """Charts, hosts, Functions and results as they stand after the lines fed so far."""

    def __init__(self, on_config: Callable[[list[str]], None], on_result: Callable[[str, Result], None]) -> None:
        self.charts: dict[tuple[str, str], Chart] = {}
        self.hosts: dict[str, Host] = {}
        self.functions: dict[tuple[str, str], list[str]] = {}
        self.disabled = False
        self._on_config, self._on_result = on_config, on_result
        self.reconnect()

    def reconnect(self) -> None:
        """Forgets what belongs to one run of the process."""
        self._host = LOCALHOST
        self._chart: Chart | None = None
        self._labels: dict[str, str] = {}
        self._values: dict[str, float | None] = {}
        self._defining: tuple[str, Host] | None = None
        self._result: tuple[list[str], list[str]] | None = None

    def feed(self, line: str) -> None:
        words = split(line)
        if self._result:
            return self._result_line(line, words)
        if not words or words[0] in _IGNORED:
            return
        handler = getattr(self, f"_do_{words[0]}", None)
        if handler is None:
            raise Violation("unknown keyword")
        handler(words[1:])

    def _current(self) -> Chart:
        if self._chart is None:
            raise Violation("no current chart")
        return self._chart

    @staticmethod
    def _fields(words: list[str], required: int, total: int) -> list[str]:
        if len(words) < required:
            raise Violation("a required field is missing")
        return (words + [""] * total)[:total]

    @staticmethod
    def _unslot(words: list[str]) -> list[str]:
        return words[1:] if words and words[0].startswith("SLOT:") else words

    def _do_CHART(self, words: list[str]) -> None:
        id, _, title, units, family, context, kind, priority, every, options, plugin, module = self._fields(
            self._unslot(words), 1, 12
        )
        if not all(id.partition(".")):
            raise Violation("a chart id needs the form type.id")
        id = id.encode(errors="surrogateescape")[:MAX_CHART_ID].decode(errors="surrogateescape")
        chart = self.charts.setdefault((self._host, id), Chart(self._host, id))
        try:
            chart.priority, chart.update_every = int(priority or 1000), int(every or 1)
        except ValueError:
            raise Violation("the fields have shifted") from None
        chart.title, chart.units, chart.kind, chart.plugin, chart.module = title, units, kind or "line", plugin, module
        chart.family, chart.context = family or id.partition(".")[0], context or id
        chart.times_obsoleted += "obsolete" in options.split() and not chart.obsolete
        chart.options = set(options.split())
        self._chart = chart

    def _do_CLABEL(self, words: list[str]) -> None:
        self._current()
        key, value, _ = self._fields(words, 3, 3)
        self._labels[key] = value

    def _do_CLABEL_COMMIT(self, _: list[str]) -> None:
        if not self._labels:
            raise Violation("no label to commit")
        self._current().labels, self._labels = self._labels, {}

    def _do_DIMENSION(self, words: list[str]) -> None:
        id, name, algorithm, multiplier, divisor, options = self._fields(self._unslot(words), 1, 6)
        if not id:
            raise Violation("empty dimension id")
        dimensions, flags = self._current().dimensions, set(options.split())
        was_float = id in dimensions and dimensions[id].is_float
        is_float = "type=float" in flags or (was_float and "type=int" not in flags)
        try:
            scale = int(multiplier or 0) or 1, int(divisor or 0) or 1
        except ValueError:
            raise Violation("the fields have shifted") from None
        dimensions[id] = Dimension(name or id, algorithm or "absolute", *scale, flags, is_float)

    def _do_BEGIN(self, words: list[str]) -> None:
        (id,) = self._fields(self._unslot(words), 1, 1)
        self._chart, self._values = self.charts.get((self._host, id)), {}
        if self._chart is None:
            raise Violation("unknown chart")
        if self._chart.obsolete:
            raise Violation("collecting into an obsolete chart, which the daemon may have freed")

    def _do_SET(self, words: list[str]) -> None:
        id, text = self._fields(self._unslot(words), 1, 2)
        dimension = self._current().dimensions.get(id)
        if dimension is None:
            raise Violation("unknown dimension")
        if text and not (_FLOAT if dimension.is_float else _INTEGER).fullmatch(text):
            raise Violation("the daemon would misread this value")
        self._values[id] = None if not text else float(text) if dimension.is_float else int(text)

    def _do_VARIABLE(self, words: list[str]) -> None:
        scope = words.pop(0) if words and words[0] in ("CHART", "LOCAL", "HOST", "GLOBAL") else ""
        name, value = self._fields(words, 1, 2)
        if value and (scope in ("CHART", "LOCAL") or (not scope and self._chart)):
            self._current().variables[name] = float(value)

    def _do_END(self, _: list[str]) -> None:
        self._current().samples.append(Sample(time.monotonic(), self._values))
        self._chart, self._values = None, {}

    @staticmethod
    def _guid(text: str) -> str:
        try:
            return str(uuid.UUID(text))
        except ValueError:
            raise Violation("invalid GUID") from None

    def _do_HOST_DEFINE(self, words: list[str]) -> None:
        guid, hostname = self._fields(words, 2, 2)
        if self._defining:
            raise Violation("host definitions do not nest")
        self._defining = self._guid(guid), Host(hostname, {})

    def _do_HOST_LABEL(self, words: list[str]) -> None:
        key, value = self._fields(words, 2, 2)
        if not self._defining:
            raise Violation("outside a host definition")
        self._defining[1].labels[key] = value

    def _do_HOST_DEFINE_END(self, _: list[str]) -> None:
        if not self._defining:
            raise Violation("outside a host definition")
        self._host, self.hosts[self._defining[0]] = self._defining
        self._defining = None

    def _do_HOST(self, words: list[str]) -> None:
        self._host = LOCALHOST if not words or words[0] in ("", "localhost") else self._guid(words[0])
        if self._host and self._host not in self.hosts:
            raise Violation("unknown host")

    def _do_FUNCTION(self, words: list[str]) -> None:
        name, *rest = self._fields(words[words[:1] == ["GLOBAL"] :], 3, 7)
        self.functions[self._host, name] = rest

    def _do_FUNCTION_DEL(self, words: list[str]) -> None:
        (name,) = self._fields(words[words[:1] == ["GLOBAL"] :], 1, 1)
        self.functions.pop((self._host, name), None)

    def _do_FUNCTION_RESULT_BEGIN(self, words: list[str]) -> None:
        self._result = self._fields(words, 2, 4), []

    def _result_line(self, line: str, words: list[str]) -> None:
        assert self._result
        (uid, code, content_type, _), body = self._result
        if words[:1] != ["FUNCTION_RESULT_END"]:
            return body.append(line)
        self._result = None
        self._on_result(uid, Result(int(code), content_type, "".join(body), time.monotonic()))

    def _do_CONFIG(self, words: list[str]) -> None:
        self._fields(words, 2, 2)
        self._on_config(words)

    def _do_DISABLE(self, _: list[str]) -> None:
        self.disabled = True
