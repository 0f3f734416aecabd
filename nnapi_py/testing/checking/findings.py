"""The result of a check: the shrunk failures, and the counts by operation and type."""

from __future__ import annotations

import json
import xml.etree.ElementTree as ET
import zlib
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from nnapi_py.core.text import counted, printable
from nnapi_py.declare.slots import T
from nnapi_py.fit.audit import obstacles
from nnapi_py.formats.c.writer import export
from nnapi_py.formats.capture import SUFFIX
from nnapi_py.formats.capture.writer import save
from nnapi_py.host.files import write_atomically
from nnapi_py.ir.graph import Graph
from nnapi_py.ir.order import run_order
from nnapi_py.ir.spec import ModelSpec, Operation
from nnapi_py.ir.text import as_text
from nnapi_py.passes.propagation import propagate
from nnapi_py.testing.checking.problems import Problem
from nnapi_py.testing.expectation import Expectation
from nnapi_py.testing.interpreter import signature_of

OUTCOMES = ("passed", "wrong", "crashed", "declined")


class TableRow(NamedTuple):
    """An operation and its main type."""

    operation: str
    type: str


def row_of(spec: ModelSpec, operation: Operation) -> TableRow:
    """Return the row of the table in which an operation counts."""
    if any(isinstance(spec.operands[n].value, ModelSpec) for n in operation.inputs):
        return TableRow(operation.kind.name, "")
    main = signature_of(spec, operation).typing.codes[T]
    return TableRow(operation.kind.name, main.name.removeprefix("TENSOR_"))


def rows_of(spec: ModelSpec) -> list[TableRow]:
    """Return the row of each operation of a model, in the order in which they run."""
    return [row_of(spec, spec.operations[index]) for index in run_order(spec)]


@dataclass
class Finding:
    """A distinct failure. `origin` names the first of the `count` cases that showed it."""

    problem: Problem
    expected: Expectation
    origin: str
    count: int = 1
    files: list[Path] = field(default_factory=list)

    @property
    def rows(self) -> list[TableRow]:
        """Its operations."""
        return rows_of(self.expected.case.spec)

    @property
    def title(self) -> str:
        """Its operations and its problem, in one line."""
        names = ", ".join(" ".join(filter(None, row)) for row in self.rows[:4])
        return f"{names}{', ...' * (len(self.rows) > 4)}: {self.problem.message}"

    @property
    def listing(self) -> str:
        """Its model as text."""
        graph = Graph.from_spec(self.expected.case.spec)
        propagate(graph)
        return "\n".join(as_text(graph))

    def save(self, folder: Path, device: str) -> None:
        """Write it as a capture and, unless it is beyond NNAPI, as a C program for `device`.

        The name ends in a checksum of the case, so that another finding never replaces it.
        """
        (spec, inputs), outputs = self.expected.case, self.expected.outputs
        checksum = zlib.crc32(self.listing.encode())
        for array in self.expected.values.values():
            checksum = zlib.crc32(array.tobytes(), checksum)
        names = "-".join(dict.fromkeys(row.operation.lower() for row in self.rows[:3]))
        stem = f"{names}-{self.problem.fault}-{checksum:08x}"
        self.files = [folder / (stem + SUFFIX)]
        save(self.files[0], spec, inputs, outputs)
        if not obstacles(spec):
            source = folder / f"{stem}.c"
            self.files += (
                source,
                export(source, spec, inputs, outputs, self.expected.tolerances(), device),
            )


@dataclass
class Summary:
    """`cases` counts the cases by outcome, and `table` the operations in them.

    `skipped` counts the cases that were not tried, by the reason.
    """

    device: str
    cases: Counter[str] = field(default_factory=Counter)
    table: defaultdict[TableRow, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    skipped: Counter[str] = field(default_factory=Counter)
    findings: list[Finding] = field(default_factory=list)

    @property
    def failure(self) -> str | None:
        """Why the device has not passed, or None if it has."""
        if self.findings:
            failed = counted(self.cases["wrong"] + self.cases["crashed"], "case")
            return f"{self.device} fails {failed}, with {counted(len(self.findings), 'finding')}"
        return None if self.cases["passed"] else f"{self.device} ran no case"

    def write_junit(self, path: Path) -> None:
        """Write a test case for each row of the table, as continuous integration reads it."""
        suite = ET.Element("testsuite", name=printable(f"nnapi check {self.device}"))
        for row, counts in sorted(self.table.items()):
            test = ET.SubElement(
                suite, "testcase", classname=row.operation, name=row.type or row.operation
            )
            if counts["wrong"] or counts["crashed"]:
                found = [each for each in self.findings if row in each.rows]
                message = found[0].title if found else json.dumps(counts)
                failure = ET.SubElement(test, "failure", message=printable(message))
                lines = (line for each in found for line in (each.title, *map(str, each.files)))
                failure.text = "\n".join(map(printable, lines))
            elif not counts["passed"]:
                ET.SubElement(test, "skipped", message="declined")
        if self.failure and not self.findings:
            test = ET.SubElement(suite, "testcase", classname="device", name="runs")
            ET.SubElement(test, "failure", message=printable(self.failure))
        suite.set("tests", str(len(suite)))
        for tag, attribute in ("failure", "failures"), ("skipped", "skipped"):
            suite.set(attribute, str(len(suite.findall(f"testcase/{tag}"))))
        write_atomically(path, [ET.tostring(suite, "utf-8", xml_declaration=True)])
