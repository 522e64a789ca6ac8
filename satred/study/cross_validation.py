"""Cross-validation of attribute selections, each recomputed from the training rows of every fold."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from importlib.metadata import version

from satred.study.accuracy import Fold, compute_accuracy, iterate_folds
from satred.study.datasets import Dataset
from satred.study.records import Record, make_timeout_record
from satred.study.results import FoldAccuracy
from satred.study.runner import MINIMUM, StudyRunner
from satred.study.worker import Worker

ALL_ATTRIBUTES = "all attributes"


class CrossValidator:
    """Scores one data set. Sets from a file are excluded, since their selection saw the test rows."""

    def __init__(self, runner: StudyRunner, worker: Worker, dataset: Dataset, fold_count: int) -> None:
        self._runner, self._worker, self._dataset, self._fold_count = runner, worker, dataset, fold_count
        self._sklearn_version = version("scikit-learn")
        self._timeout_records: dict[tuple[str, ...], Record] = {}

    def iterate_scores(self, classifiers: Sequence[str]) -> Iterator[FoldAccuracy]:
        for fold in iterate_folds(self._dataset, self._fold_count):
            for name, selection in self._select_attributes(fold.training_dataset).items():
                if "declined" not in selection:
                    for classifier in classifiers:
                        yield self._score_selection(fold, name, selection, classifier)

    def _select_attributes(self, training_dataset: Dataset) -> dict[str, Record]:
        runner = self._runner
        minimum = runner.find_minimum(training_dataset, runner.create_reduction(training_dataset))
        if minimum["attributes"] is None:
            minimum = make_timeout_record(runner.time_limit)
        selections = {ALL_ATTRIBUTES: {"attributes": training_dataset.attributes}, MINIMUM: minimum}
        for name in (*runner.heuristics, *runner.plugins):
            task = partial(runner.select_attributes, training_dataset, name, runner.seeds[0])
            selections[name] = self._run_unless_timed_out((name,), task)
        return selections

    def _score_selection(self, fold: Fold, name: str, selection: Record, classifier: str) -> FoldAccuracy:
        if "error" in selection:
            return FoldAccuracy(
                self._dataset.name, name, classifier, fold.number, None, None, selection["error"]
            )
        attributes = set(selection["attributes"])
        columns = [column for column in fold.system.attributes if column.name in attributes]
        key: tuple[object, ...] = (
            classifier,
            self._sklearn_version,
            self._fold_count,
            fold.number,
            sorted(attributes),
        )
        # The fingerprint omits whether a domain is ordered or a number is a code, which set the encoding.
        if one_hot_names := [
            column.name
            for column in columns
            if (column.declared and column.kind == "nominal")
            or (column.is_nominal and column.kind != "nominal")
        ]:
            key += (one_hot_names,)
        worker_task = partial(compute_accuracy, columns, fold.labels, fold.test_mask, classifier)
        task = partial(self._worker.run_task, worker_task, self._runner.time_limit)
        step = partial(self._runner.run_step, self._dataset, classifier, key, task)
        record = self._run_unless_timed_out((name, classifier), step)
        note = record.get("error") or ("not proved minimum" if selection.get("timed_out") else None)
        return FoldAccuracy(
            self._dataset.name, name, classifier, fold.number, len(attributes), record.get("accuracy"), note
        )

    def _run_unless_timed_out(self, key: tuple[str, ...], task: Callable[[], Record]) -> Record:
        """Once the task with `key` has timed out, later folds reuse that record instead of running it."""
        record = self._timeout_records.get(key) or task()
        if record.get("timed_out"):
            self._timeout_records[key] = record
        return record
