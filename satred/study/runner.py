"""The steps of a study. The time limit applies to each step, and the journal stores its record."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cache, partial

from satred.data.examples import example
from satred.data.notes import Note
from satred.errors import InputError, NoReductError, TimeLimitError
from satred.formatting.messages import format_list
from satred.heuristics.heuristic_input import NotApplicableError
from satred.heuristics.registry import HEURISTICS
from satred.heuristics.selection import iterate_selections
from satred.reduction.profile import profile
from satred.reduction.reduction import Reduction
from satred.runtime.progress import ProgressReport
from satred.study.datasets import Dataset
from satred.study.journal import Journal
from satred.study.plugins import Plugin
from satred.study.records import Record, make_timeout_record
from satred.study.results import ExactResult, RunResult
from satred.study.set_files import ExternalSet

MINIMUM = "minimum"


@dataclass
class StudyRunner:
    """The `key` of each step and the keys of its record belong to version 1 of the journal."""

    heuristics: Sequence[str]
    external_sets: Sequence[ExternalSet]
    seeds: Sequence[int]
    time_limit: float | None
    engine: str
    jobs: int | None
    progress: Callable[[str], None] | None
    executor: Executor | None = None
    plugins: dict[str, Plugin] = field(default_factory=dict)
    journal: Journal = field(default_factory=Journal)
    # The notes that only a compiled criterion has, with the others.
    notes_by_dataset: dict[str, tuple[Note, ...]] = field(default_factory=dict)
    # For progress reports.
    step_description: str = ""
    completed_fraction: float | None = None

    def report_progress(self, detail: str = "") -> None:
        if self.progress:
            text = f"{self.step_description}: {detail}" if detail else self.step_description
            self.progress(ProgressReport(text, self.completed_fraction))

    def create_reduction(self, dataset: Dataset) -> Reduction:
        return dataset.create_reduction(
            time_limit=self.time_limit, jobs=self.jobs, executor=self.executor, progress=self.report_progress
        )

    def run_step(self, dataset: Dataset, description: str, key: object, task: Callable[[], Record]) -> Record:
        self.step_description = f"{dataset.name}, {description}"
        self.report_progress()
        return self.journal.run_step((dataset.fingerprint, key), task, self.time_limit)

    def evaluate_dataset(
        self, dataset: Dataset, *, include_profile: bool
    ) -> tuple[ExactResult, list[RunResult]]:
        """Run every heuristic and compute the exact results. `include_profile` also counts all reducts."""
        reduction = self.create_reduction(dataset)
        try:
            minimum = self.find_minimum(dataset, reduction)
        except NoReductError as error:
            raise NoReductError(f"{dataset.name}: {error}") from None
        total_cost = dataset.compute_cost(dataset.attributes)
        lower_bound = type(total_cost)(Decimal(minimum["lower_bound"]))
        runs = [
            self._check_run(
                dataset,
                reduction,
                RunResult(dataset.name, name, seed, "ok", None, False, lower_bound),
                record,
            )
            for name, seed, record in self._iterate_runs(dataset)
        ]
        criterion_notes = (note for note in reduction.notes if note.kind == "degenerate")
        self.notes_by_dataset[dataset.name] = (*dict.fromkeys([*dataset.notes, *criterion_notes]),)
        preserving_sets = [run.attributes or () for run in runs if run.preserves]
        incumbent = dataset.attributes if minimum["attributes"] is None else minimum["attributes"]
        exact = ExactResult(
            dataset=dataset.name,
            criterion=dataset.criterion.name,
            rows=reduction.system.object_count if reduction.system else None,
            attributes=len(dataset.attributes),
            total=total_cost,
            best_known=min(map(dataset.compute_cost, [incumbent, *preserving_sets])),
            lower_bound=lower_bound,
            by_size={},
            counted_to=-1 if dataset.costs else int(lower_bound) - 1,
            frequency=None,
        )
        sizes = sorted({len(attributes) - 1 for attributes in preserving_sets})
        max_sizes: list[int | None] = [size for size in sizes if size > exact.counted_to]
        if include_profile:
            max_sizes.append(None)
        exact = self._count_reducts(dataset, reduction, exact, max_sizes)
        return exact, [run.with_exact_result(exact) for run in runs]

    def find_minimum(self, dataset: Dataset, reduction: Reduction) -> Record:
        def compute_record() -> Record:
            _warm_up_engines()
            minimum = reduction.minimum(dataset.costs, engine=self.engine)
            return {
                "attributes": minimum.reduct,
                "lower_bound": str(minimum.lower_bound),
                "timed_out": not minimum.optimal,
            }

        return self.run_step(dataset, MINIMUM, (MINIMUM, self.engine), compute_record)

    def select_attributes(self, dataset: Dataset, name: str, seed: int) -> Record:
        """Run the plugin or built-in heuristic `name` as a step."""
        if plugin := self.plugins.get(name):
            task = partial(plugin.select_attributes, dataset, seed, self.time_limit)
            return self.run_step(dataset, name, ("plugin", plugin.fingerprint, seed), task)
        task = partial(self.run_heuristic, dataset, name, seed)
        return self.run_step(dataset, name, ("heuristic", name, seed), task)

    def run_heuristic(self, dataset: Dataset, name: str, seed: int) -> Record:
        """Run the built-in heuristic `name`, without the journal."""
        _warm_up_heuristic(name)
        # With a new reduction, the measured time includes building the clauses that the heuristic uses.
        reduction = self.create_reduction(dataset)
        execution = reduction.start_execution()
        try:
            *_, subset = iterate_selections(name, reduction, seed, execution)
        except TimeLimitError:
            return make_timeout_record(self.time_limit)
        except NotApplicableError as error:
            return {"error": str(error), "declined": True}
        return {"attributes": reduction.decode_subset(subset), "seconds": execution.deadline.elapsed_seconds}

    def _iterate_runs(self, dataset: Dataset) -> Iterator[tuple[str, int | None, Record]]:
        """Yield the heuristic name, seed and record of each run. After a timeout, later seeds are skipped."""
        for name in (*self.heuristics, *self.plugins):
            if name not in self.plugins and not HEURISTICS[name].is_randomized:
                yield name, None, self.select_attributes(dataset, name, 0)
                continue
            skipped_record = None
            for seed in self.seeds:
                record = skipped_record or self.select_attributes(dataset, name, seed)
                if record.get("timed_out"):
                    skipped_record = {"error": f"skipped, since seed {seed} had {record['error']}"}
                yield name, seed, record
        for external_set in self.external_sets:
            if external_set.dataset == dataset.name:
                yield external_set.heuristic, external_set.seed, external_set.record

    def _check_run(self, dataset: Dataset, reduction: Reduction, run: RunResult, record: Record) -> RunResult:
        """Return `run` with the set or error in `record`, and whether the set preserves and is minimal."""
        if "error" in record:
            return run._replace(
                status="not applicable" if "declined" in record else "failed", error=record["error"]
            )
        attributes = tuple(record["attributes"])
        if forbidden_names := [name for name in attributes if name in dataset.constraints.get("forbid", ())]:
            return run._replace(
                status="failed", error=f"its set has the forbidden {format_list(forbidden_names)}"
            )

        def compute_record() -> Record:
            with suppress(TimeLimitError):
                check = reduction.check(attributes)
                return {"preserves": check.preserves, "minimal": check.minimal}
            return make_timeout_record(self.time_limit)

        check_record = self.run_step(
            dataset, f"checking {run.heuristic}", ("check", attributes), compute_record
        )
        run = run._replace(
            size=len(attributes),
            cost=dataset.compute_cost(attributes),
            seconds=record.get("seconds"),
            attributes=attributes,
        )
        if "error" in check_record:
            return run._replace(status="failed", error=f"checking its set gave {check_record['error']}")
        return run._replace(preserves=check_record["preserves"], minimal=check_record["minimal"])

    def _count_reducts(
        self, dataset: Dataset, reduction: Reduction, exact: ExactResult, max_sizes: Sequence[int | None]
    ) -> ExactResult:
        """Count up to each of `max_sizes` until a step times out. None counts all, with the frequencies."""

        def compute_record(max_size: int | None) -> Record:
            result = profile(reduction) if max_size is None else reduction.count(max_size)
            # Hexadecimal avoids the limit on the number of digits in int-to-str conversion.
            return {
                "by_size": [(size, hex(count)) for size, count in result.by_size.items()],
                "frequency": [*map(hex, getattr(result, "frequency", {}).values())],
                "timed_out": not result.complete,
            }

        for max_size in max_sizes:
            record = self.run_step(
                dataset, "counting", ("count", max_size), partial(compute_record, max_size)
            )
            by_size = {size: int(count, 16) for size, count in record["by_size"]}
            if record["timed_out"]:
                return replace(exact, by_size=dict(sorted({**by_size, **exact.by_size}.items())))
            exact = replace(
                exact, by_size=by_size, counted_to=exact.attributes if max_size is None else max_size
            )
            if max_size is None:
                counts = (int(count, 16) for count in record["frequency"])
                exact = replace(exact, frequency=dict(zip(dataset.attributes, counts, strict=True)))
        return exact


@cache
def _warm_up_engines() -> None:
    """Compile the engines' kernels outside the time limit of the first step."""
    reduction = Reduction(example("ordered"), engine="search")
    reduction.check(reduction.minimum().reduct or ())
    reduction.count(3)


@cache
def _warm_up_heuristic(name: str) -> None:
    """Load the kernels of the heuristic `name` outside the measured time of its first run."""
    for table in (example("cars-rated"), example("cars-rated", missing="value")):
        with suppress(InputError):
            reduction = Reduction(table, "majority" if HEURISTICS[name].needs_measure else None)
            list(iterate_selections(name, reduction, 0, reduction.start_execution()))
