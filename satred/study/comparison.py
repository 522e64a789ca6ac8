"""`compare`: argument validation and the main loop of a study."""

import logging
import os
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Executor
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from satred.criteria.criterion import Criterion
from satred.data.options import check_choice, materialize_iterators, to_list
from satred.engines.selection import validate_engine
from satred.errors import ExecutorError, InputError, SatredError
from satred.formatting.messages import format_value
from satred.heuristics.registry import HEURISTICS, get_heuristic
from satred.reduction.results import Interrupted
from satred.runtime.execution import ExecutionContext
from satred.runtime.extras import import_extra
from satred.runtime.files import FilePath
from satred.runtime.status import Status
from satred.study import report
from satred.study.accuracy import CLASSIFIERS, build_labelled_system, import_classifiers
from satred.study.cross_validation import ALL_ATTRIBUTES, CrossValidator
from satred.study.datasets import load_datasets
from satred.study.journal import Journal
from satred.study.plugins import Plugin, PluginSpec, get_plugin_name
from satred.study.provenance import build_provenance
from satred.study.ranking import rank_heuristics
from satred.study.results import ExactResult, FoldAccuracy, RunResult
from satred.study.runner import MINIMUM, StudyRunner
from satred.study.set_files import read_set_file
from satred.study.study import Study
from satred.study.sweeps import SETTING_NAMES
from satred.study.worker import Worker

type Plugins = PluginSpec | Iterable[PluginSpec] | Mapping[str, PluginSpec]


def compare(
    datasets: object,
    heuristics: str | Iterable[str] | None = None,
    *,
    plugins: Plugins = (),
    sets: FilePath | Iterable[FilePath] = (),
    criterion: str | Criterion | None = None,
    costs: object = None,
    seeds: int | Iterable[int] = 5,
    accuracy: bool | str | Iterable[str] = False,
    folds: int = 5,
    out: FilePath | None = None,
    time_limit: float | None = 60,
    engine: str = "auto",
    jobs: int | None = None,
    executor: Executor | None = None,
    progress: Callable[[str], None] | None = None,
    **options: Any,
) -> Study:
    """Compare `heuristics` (by default all), `plugins` and the files `sets` with the proved optimum.

    `datasets` is a source that `read` accepts with `options`, a list of sources, or a mapping from names
    to sources. `seeds` is a count or a list. `accuracy` is True or a subset of "knn", "tree" and "svm".
    `time_limit` applies to each step. `out` is the output directory for the report and for the journal of
    completed steps, from which the next call resumes.

    `options` also takes the settings of `reduce`. A list of values for a parameter of the criterion, for
    `tolerate`, or for the `bins` or `radius` of all columns, is swept: each value gives a data set.
    """
    heuristic_names = _parse_heuristics(heuristics)
    classifiers = _parse_classifiers(accuracy, folds)
    output_directory = None if out is None else Path(out)
    seeds = _parse_seeds(seeds)
    jobs = ExecutionContext(time_limit, jobs).scheduler.jobs
    engine = validate_engine(engine)
    options = materialize_iterators(options)
    settings = {name: options.pop(name, None) for name in SETTING_NAMES}
    loaded_datasets = load_datasets(datasets, criterion, settings, costs, options, time_limit)
    if heuristics is None and not any(dataset.criterion.parameters.settings for dataset in loaded_datasets):
        heuristic_names = [name for name in heuristic_names if not HEURISTICS[name].needs_measure]
    if classifiers:
        for dataset in loaded_datasets:
            build_labelled_system(dataset, folds)
    set_paths = to_list(sets)
    external_sets = [entry for path in set_paths for entry in read_set_file(path, loaded_datasets)]
    input_paths = [*(dataset.source.source for dataset in loaded_datasets), *set_paths]
    if isinstance(costs, str | os.PathLike):
        input_paths.append(costs)
    if output_directory is not None:
        report.check_output_directory(output_directory, input_paths)

    runner = StudyRunner(heuristic_names, external_sets, seeds, time_limit, engine, jobs, progress, executor)
    reserved_names = {*heuristic_names, ALL_ATTRIBUTES, MINIMUM}
    external_names = {external_set.heuristic for external_set in external_sets}
    for name, spec in _assign_plugin_names(plugins, reserved_names, external_names).items():
        runner.plugins[name] = Plugin(name, spec, runner.report_progress)
    if not (heuristic_names or runner.plugins or external_sets):
        raise InputError("there is nothing to compare: name a heuristic, a plugin or a file of sets")

    exact_results: list[ExactResult] = []
    runs: list[RunResult] = []
    scores: list[FoldAccuracy] = []

    def build_study(status: Status) -> Study:
        ranking = None
        try:
            ranking = rank_heuristics(exact_results, runs)
        except SatredError as error:
            logging.getLogger("satred").warning("No ranks or tests: %s", error)
        return Study(
            datasets=tuple(exact_results),
            results=tuple(runs),
            accuracy=tuple(scores),
            ranking=ranking,
            record=build_provenance(loaded_datasets, runner, folds if classifiers else None),
            has_costs=costs is not None,
            status=status,
            notes_by_dataset={
                dataset.name: runner.notes_by_dataset.get(dataset.name, dataset.notes)
                for dataset in loaded_datasets
            },
        )

    try:
        with ExitStack() as stack:
            for plugin in runner.plugins.values():
                stack.callback(plugin.worker.stop)
                plugin.load_function()
            classifier_worker = Worker(import_classifiers, runner.report_progress)
            stack.callback(classifier_worker.stop)
            runner.journal = Journal(output_directory)
            for index, dataset in enumerate(loaded_datasets):
                if len(loaded_datasets) > 1:
                    runner.completed_fraction = index / len(loaded_datasets)
                exact_result, dataset_runs = runner.evaluate_dataset(
                    dataset, include_profile=output_directory is not None
                )
                exact_results.append(exact_result)
                runs += dataset_runs
                if classifiers:
                    validator = CrossValidator(runner, classifier_worker, dataset, folds)
                    # The list keeps a partly scored data set out of an interrupted study.
                    scores += list(validator.iterate_scores(classifiers))
        study = build_study(Status.COMPLETE)
        if output_directory is not None:
            runner.step_description, runner.completed_fraction = "writing the report", None
            report.write_report(study, output_directory, input_paths, runner.report_progress)
    except KeyboardInterrupt:
        raise Interrupted(build_study(Status.INTERRUPTED)) from None
    except ExecutorError as error:
        error.partial = build_study(Status.INTERRUPTED)
        raise
    return study


def _parse_heuristics(heuristics: str | Iterable[str] | None) -> list[str]:
    if heuristics is None:
        return list(HEURISTICS)
    return list(dict.fromkeys(get_heuristic(name).name for name in to_list(heuristics)))


def _parse_classifiers(accuracy: bool | str | Iterable[str], fold_count: int) -> list[str]:
    if accuracy is False:
        return []
    classifiers = list(CLASSIFIERS) if accuracy is True else to_list(accuracy)
    for classifier in classifiers:
        check_choice("`accuracy`", classifier, CLASSIFIERS)
        import_extra("sklearn", "study")
    if classifiers and fold_count < 2:
        raise InputError(f"`folds` must be at least 2, not {fold_count}", value=fold_count)
    return classifiers


def _parse_seeds(seeds: int | Iterable[int]) -> list[int]:
    values = list(seeds) if isinstance(seeds, Iterable) else range(seeds)
    if not values or not all(hasattr(seed, "__index__") and 0 <= seed < 1 << 32 for seed in values):
        raise InputError(
            "`seeds` must give at least one seed, each an integer from 0 to 2**32 - 1", value=seeds
        )
    return list(dict.fromkeys(map(int, values)))


def _assign_plugin_names(
    plugins: Plugins, reserved_names: set[str], external_names: set[str]
) -> dict[str, PluginSpec]:
    """Name each plugin by its mapping key or function name, with a numeric suffix if that is in use."""
    if conflicts := external_names & reserved_names:
        name = min(conflicts)
        raise InputError(
            f"a file in `sets` uses the reserved heuristic name {format_value(name)}; rename it there",
            value=name,
        )
    if isinstance(plugins, Mapping):
        requested = list(plugins.items())
    else:
        requested = [(get_plugin_name(spec), spec) for spec in to_list(plugins)]
    specs_by_name: dict[str, PluginSpec] = {}
    for requested_name, spec in requested:
        name = str(requested_name)
        suffix = 1
        while name in specs_by_name or name in reserved_names or name in external_names:
            suffix += 1
            name = f"{requested_name}-{suffix}"
        specs_by_name[name] = spec
    return specs_by_name
