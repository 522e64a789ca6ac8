"""`classify`: predictions for new rows, or cross-validated predictions for the training rows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from satred.bitsets.bits import Indices
from satred.criteria.criterion import Criterion
from satred.criteria.registry import resolve_criterion
from satred.data.annotation import collect_notes
from satred.data.io.sources import coerce_to_table, get_object_names
from satred.data.notes import Note
from satred.data.options import check_choice, check_counts
from satred.data.table import MISSING, System
from satred.discernibility.partition import find_representatives
from satred.errors import InputError
from satred.formatting.messages import format_count, format_list
from satred.prediction.columns import is_identifier, mask_columns
from satred.prediction.induction import assign_folds
from satred.prediction.model import ModelSettings, RuleModel, compute_labels, is_ordered_criterion
from satred.prediction.new_rows import read_new_rows
from satred.prediction.results import Classification, RowPredictions, WeightedRule
from satred.reduction.results import Metadata
from satred.runtime.execution import ExecutionContext

_DEFAULT_FOLD_COUNT = 10


def classify(
    source: object,
    new: object = None,
    criterion: str | Criterion | None = None,
    *,
    max_rules: int | None = None,
    max_size: int | None = None,
    min_support: int | None = None,
    identifiers: str = "drop",
    folds: int | None = None,
    seed: int = 0,
    time_limit: float | None = None,
    progress: Callable[[str], None] | None = None,
    new_format: str | None = None,
    **options: Any,
) -> Classification:
    """Learn rules from a table, or any source that `read` accepts with `options`, and classify `new`.

    `new` is a path, a data frame or rows, with the same columns; `new_format` is `format` for it alone.
    Without `new`, the training rows are classified by stratified cross-validation with `folds` folds, by
    default 10. See docs/prediction.md.
    """
    check_choice("`identifiers`", identifiers, ("drop", "keep"))
    check_counts(folds=folds, seed=seed)
    if folds is not None and new is not None:
        raise InputError("`folds` applies to cross-validation, and so not with new rows")
    execution = ExecutionContext(time_limit, progress=progress)
    table = coerce_to_table(source, options)
    if table.options.scale:
        raise InputError("`scale` does not apply to classification, whose rules test single values anyway")
    definition = resolve_criterion(table, criterion)
    is_ordered = is_ordered_criterion(definition)
    system = table.build_system(needs_decision=True)
    labels = compute_labels(system, is_ordered)
    notes = [
        note
        for note in collect_notes(table, system, dominance=is_ordered)
        if note in table.notes or note.kind not in ("identifier", "missing")
    ]
    notes += _describe_missing_cells(system)
    class_count = int(labels.max()) + 1
    identifier_names = [
        column.name
        for column in system.attributes
        if identifiers == "drop" and is_identifier(column, class_count)
    ]
    if identifier_names:
        message = f"Not used, as they look like row identifiers: {format_list(identifier_names)}"
        notes.append(Note("identifier", f"{message}; see --identifiers.", identifier_names))
        system = replace(system, attributes=mask_columns(system.attributes, identifier_names))
    settings = ModelSettings(max_rules, max_size, min_support, seed)
    representatives = find_representatives(labels)
    row_names: Sequence[str] | None
    if new is None:
        folds = min(_DEFAULT_FOLD_COUNT, len(labels)) if folds is None else folds
        rules, predictions = _cross_validate(system, labels, folds, is_ordered, settings, execution)
        row_names = get_object_names(table, system)
        accuracy = _compute_mean(predictions.labels == labels)
    else:
        model = RuleModel(system, is_ordered, settings, execution)
        new_rows = read_new_rows(
            new, new_format or options.get("format"), table, model.encoders, system.decisions
        )
        rules = model.rules
        predictions = _predict_rows(model, new_rows.levels, new_rows.row_count, execution)
        row_names, accuracy = new_rows.row_names, None
        if new_rows.decision_codes:
            actual = np.array(new_rows.decision_codes)
            predicted = np.array(
                [column.codes[representatives[predictions.labels]] for column in system.decisions]
            )
            accuracy = _compute_mean((actual == predicted).all(axis=0)[(actual != MISSING).all(axis=0)])
        if names := [name for name in new_rows.unseen_names if name not in identifier_names]:
            message = f"Values that no training row has satisfy no condition, in {format_list(names)}."
            notes.append(Note("values", message, names))
    classes = [
        ",".join(column.format_cell(column.values[column.codes[x]]) for column in system.decisions)
        for x in representatives
    ]
    metadata = Metadata(definition.name, "none", execution.deadline.elapsed_seconds, None, None, tuple(notes))
    return Classification(metadata, system, rules, accuracy, folds, classes, row_names, predictions)


def _compute_mean(flags: NDArray[np.bool_]) -> float | None:
    return float(flags.mean()) if len(flags) else None


def _describe_missing_cells(system: System) -> Iterator[Note]:
    if names := [column.name for column in system.attributes if column.missing_count]:
        cell_count = sum(column.missing_count for column in system.attributes)
        yield Note("missing", f"{format_count(cell_count, 'missing cell')} (failing every comparison)", names)


def _predict_rows(
    model: RuleModel, levels: Any, row_count: int, execution: ExecutionContext
) -> RowPredictions:
    votes = model.count_votes(levels, row_count, execution)
    probabilities = votes.probabilities[np.arange(row_count), votes.labels]
    return RowPredictions(
        votes.labels, probabilities, votes.is_matched, model.find_main_rules(levels, votes, execution)
    )


def _cross_validate(
    system: System,
    labels: Indices,
    fold_count: int,
    is_ordered: bool,
    settings: ModelSettings,
    execution: ExecutionContext,
) -> tuple[tuple[WeightedRule, ...], RowPredictions]:
    """Levels and rules are learnt from the training rows of each fold."""
    row_count = len(labels)
    if not 2 <= fold_count <= row_count:
        raise InputError(
            f"`folds` must be from 2 to the number of rows, {row_count:,}, not {fold_count}", value=fold_count
        )
    fold_indices = assign_folds(labels, fold_count, settings.seed)
    rules: tuple[WeightedRule, ...] = ()
    predictions = RowPredictions(
        np.empty(row_count, np.intp),
        np.empty(row_count),
        np.empty(row_count, np.bool_),
        np.empty(row_count, np.intp),
    )
    for fold in range(fold_count):
        test_rows, training_rows = np.flatnonzero(fold_indices == fold), np.flatnonzero(fold_indices != fold)
        model = RuleModel(system.select_objects(training_rows), is_ordered, settings, execution)
        levels = [
            encoder.encode_codes(column.codes[test_rows])
            for encoder, column in zip(model.encoders, system.attributes, strict=True)
        ]
        predicted, probabilities, is_matched, rule_indices = _predict_rows(
            model, levels, len(test_rows), execution
        )
        predictions.labels[test_rows] = labels[training_rows[model.representatives]][predicted]
        predictions.probabilities[test_rows], predictions.is_matched[test_rows] = probabilities, is_matched
        predictions.rule_indices[test_rows] = np.where(rule_indices < 0, -1, rule_indices + len(rules))
        rules += model.rules
    return rules, predictions
