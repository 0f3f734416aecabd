"""Checks a device on generated cases or on recorded runs, and shrinks what it gets wrong."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from nnapi_py.core.errors import BadDataError, Error
from nnapi_py.core.levels import BEYOND_NNAPI
from nnapi_py.core.settings import Settings
from nnapi_py.core.text import counted, one_of, printable
from nnapi_py.data.inputs import InputOptions
from nnapi_py.data.workload import ModelFile, make_workload
from nnapi_py.devices.base import Device
from nnapi_py.devices.library import PREFIX
from nnapi_py.devices.registry import find_device
from nnapi_py.formats.capture import SUFFIX
from nnapi_py.testing.case import Case
from nnapi_py.testing.checking.examiner import FEW_RACES, MANY_RACES, Examiner
from nnapi_py.testing.checking.findings import Finding, Summary, TableRow, row_of, rows_of
from nnapi_py.testing.checking.forks import made_ahead
from nnapi_py.testing.checking.problems import Problem
from nnapi_py.testing.checking.shrinking import Shrinker
from nnapi_py.testing.checking.worker import Worker
from nnapi_py.testing.expectation import Expectation
from nnapi_py.testing.generation import Generator, Variant, variants

DEFAULT_CASES, DEFAULT_TIMEOUT = 6000, 30.0
# Past this many, failures are only counted. After as many crashes and hangs, no case is tried.
MAX_FINDINGS = 30
# A variant counts as declined after this many declined cases for each unit of its weight.
_PROBES = 3


@dataclass(frozen=True, kw_only=True)
class CheckOptions:
    """The options of `nnapi check`. `show` is told what is going on, in a line."""

    cases: int = DEFAULT_CASES
    seed: int = 0
    operations: Collection[str] = ()
    beyond_nnapi: bool = False
    exact: bool = False
    timeout: float = DEFAULT_TIMEOUT
    folder: Path | None = None
    show: Callable[[str], None] = lambda line: None


def check(device: Device, options: CheckOptions, captures: Path | None = None) -> Summary:
    """Check a device on generated cases, or on those in the file or the folder `captures`."""
    if options.folder:
        options.folder.mkdir(parents=True, exist_ok=True)
    # Thousands of models that run once would push the user's own out of the cache.
    with closing(Worker(device, Settings(cache_dir="off"), options.timeout)) as worker:
        search = _Search(device, Examiner(worker, exact=options.exact), options)
        if captures is None:
            search.generate()
        else:
            search.replay(captures)
    return search.summary


def assert_conforms(device: str | Device, **options: object) -> None:
    """Raise AssertionError if `nnapi check` fails a device.

    The options are `cases`, `seed`, `operations`, `beyond_nnapi`, `exact`, `timeout` and `folder`.
    """
    __tracebackhide__ = True
    found = device if isinstance(device, Device) else find_device(device)
    summary = check(found, CheckOptions(**options))  # type: ignore[arg-type]
    if summary.failure:
        details = (f"{each.title}\n{each.listing}" for each in summary.findings)
        raise AssertionError("\n\n".join((summary.failure, *details)))


def _menu(level: int, operations: Iterable[str]) -> list[Variant]:
    names = {name.strip().upper().removeprefix("ANEURALNETWORKS_") for name in operations}
    known = sorted({variant.kind.name for variant in variants(level)})
    for name in sorted(names.difference(known)):
        raise BadDataError(
            f"{name!r} is no operation of the device's level; expected {one_of(known)}"
        )
    return variants(level, names)


class _Search:
    def __init__(self, device: Device, examiner: Examiner, options: CheckOptions) -> None:
        self.summary = Summary(device.name)
        self._device, self._examiner, self._options = device, examiner, options
        # The operations that crash or hang by themselves, which are not given to it again.
        self._fatal: set[TableRow] = set()
        self._processes_lost = 0

    def generate(self) -> None:
        options = self._options
        level = BEYOND_NNAPI if options.beyond_nnapi else self._device.feature_level
        menu = _menu(level, options.operations)
        options.show("Asking what it supports")
        sampler = Generator(options.seed, level, menu)
        if not (menu := [variant for variant in menu if self._supports(sampler, variant)]):
            return
        generator = Generator(options.seed, level, menu)
        with closing(made_ahead(generator.case, options.cases)) as cases:
            for index, case in enumerate(cases):
                options.show(f"Case {index + 1} of {options.cases}; {self._tally}")
                self._try(case, f"case {index}", FEW_RACES)

    def replay(self, captures: Path) -> None:
        paths = [captures] if captures.is_file() else sorted(captures.rglob(f"*{SUFFIX}"))
        if not paths:
            raise BadDataError(printable(f"there is no capture (*{SUFFIX}) in {captures}"))
        for index, path in enumerate(paths):
            self._options.show(f"Capture {index + 1} of {len(paths)}; {self._tally}")
            run = make_workload(ModelFile(path, {}), (), InputOptions())
            self._try(Case(run.spec, run.inputs), str(path), MANY_RACES)

    @property
    def _tally(self) -> str:
        return counted(len(self.summary.findings), "finding")

    def _supports(self, sampler: Generator, variant: Variant) -> bool:
        """Ask about some cases of a variant, so that the search spends its cases on what runs."""
        for index in range(_PROBES * variant.weight):
            if self._processes_lost >= MAX_FINDINGS or not (case := sampler.sample(variant, index)):
                return False
            if not (verdict := self._examiner.declined(case)):
                return True
            if isinstance(verdict, Problem):
                self._count(self._examiner.expect(case), verdict, "a question about support")
                return not verdict.fault.ends_process
            for row in {row_of(case.spec, case.spec.operations[each]) for each in verdict}:
                self.summary.table[row]["declined"] += 1
        return False

    def _try(self, case: Case, origin: str, races: int) -> None:
        if self._processes_lost >= MAX_FINDINGS:
            self.summary.skipped[f"the device has crashed or hung {MAX_FINDINGS} times"] += 1
        elif self._fatal and self._fatal & {row for x in case.spec.walk() for row in rows_of(x)}:
            self.summary.skipped["an operation in it is known to crash or hang"] += 1
        else:
            try:
                expected = self._examiner.expect(case)
            except Error as error:
                self.summary.skipped[f"the reference cannot run {origin}: {error}"] += 1
            else:
                self._count(expected, self._examiner.examine(expected, races), origin)

    def _count(self, expected: Expectation, verdict: Problem | list[int], origin: str) -> None:
        spec = expected.case.spec
        if isinstance(verdict, Problem):
            outcome, rows = verdict.fault.outcome, self._explain(expected, verdict, origin)
        elif verdict:
            outcome, rows = "declined", [row_of(spec, spec.operations[i]) for i in verdict]
        else:
            outcome, rows = "passed", rows_of(spec)
        self.summary.cases[outcome] += 1
        for row in set(rows):
            self.summary.table[row][outcome] += 1

    def _explain(self, expected: Expectation, problem: Problem, origin: str) -> list[TableRow]:
        """Add a failure to the findings, and return the operations that are to blame."""
        findings, shrinker = self.summary.findings, Shrinker(self._examiner, expected, problem)
        self._processes_lost += problem.fault.ends_process
        shrinker.drop_operations()
        rows = rows_of(shrinker.case.spec)
        if shrinker.problem.fault.ends_process and len(rows) == 1:
            self._fatal.update(rows)
        if known := next((x for x in findings if _is_alike(x, shrinker.problem, rows)), None):
            known.count += 1
        elif len(findings) < MAX_FINDINGS:
            self._options.show(f"Shrinking a failure of {rows[-1].operation}")
            shrinker.simplify()
            findings.append(Finding(shrinker.problem, shrinker.expected, origin))
            if self._options.folder:
                findings[-1].save(self._options.folder, self._device.name.removeprefix(PREFIX))
        return rows


def _is_alike(finding: Finding, problem: Problem, rows: Sequence[TableRow]) -> bool:
    """A wrong fusion shows with many partners, so groups that share an operation are one."""
    return (
        finding.problem.fault.is_like(problem.fault)
        and (len(finding.rows) > 1) == (len(rows) > 1)
        and not set(rows).isdisjoint(finding.rows)
    )
