"""Criteria that bound a measure on granules: dependency, entropy, Gini, majority and variable precision."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction
from functools import partial

import numpy as np

from satred.bitsets import bits
from satred.bitsets.bits import Indices
from satred.cnf.problem import ClauseProblem, Problem
from satred.criteria import distributions, tolerance
from satred.criteria.compiled import CompiledCriterion
from satred.criteria.criterion import Criterion
from satred.criteria.parameters import CriterionParameters
from satred.data.notes import Note
from satred.data.table import System
from satred.discernibility.pairs import PairProblem
from satred.discernibility.separators import Codes, separate_unequal
from satred.errors import InputError
from satred.measures import class_losses
from satred.measures.measure import Measure, MeasureProblem
from satred.runtime.execution import ExecutionContext

type Compiler = Callable[[System, ExecutionContext, CriterionParameters], CompiledCriterion]
type MeasureFactory = Callable[[Sequence[Codes], Indices, Fraction], Measure]

_DEGENERATE_CORE_FRACTION = 0.8


def bind_parameters(
    compile_criterion: Compiler, criterion: Criterion, parameters: CriterionParameters
) -> Criterion:
    """`criterion`, compiled by `compile_criterion` under `parameters`. It has no local reducts or rules."""
    return replace(
        criterion,
        compile=partial(_compile_with_notes, compile_criterion, parameters),
        parameters=parameters,
        always_has_pairs=criterion.always_has_pairs and criterion.iterate_local_pairs is None,
        iterate_local_pairs=None,
        rule_conclusion=None,
    )


def _compile_with_notes(
    compile_criterion: Compiler, parameters: CriterionParameters, system: System, execution: ExecutionContext
) -> CompiledCriterion:
    attribute_count = len(system.attributes)
    if not system.object_count or not attribute_count:
        return CompiledCriterion(ClauseProblem(bits.make_empty_matrix(attribute_count), attribute_count))
    compiled = compile_criterion(system, execution, parameters)
    execution.check("testing for a degenerate result")
    if not compiled.notes and (text := _describe_degeneracy(compiled.problem, parameters, system, execution)):
        return compiled._replace(notes=(Note("degenerate", text),))
    return compiled


def _describe_degeneracy(
    problem: Problem, parameters: CriterionParameters, system: System, execution: ExecutionContext
) -> str:
    """Why the only reduct is the empty set, or every reduct has nearly all attributes; otherwise empty."""
    if problem.is_preserving(0, execution):
        if not any(np.ptp(column.codes) for column in system.decisions):
            return "the empty set is the only reduct: every row has the same decision; see --decision"
        text = "the empty set is the only reduct: the measure is within its threshold without any attribute"
        return text + _format_advice(parameters, is_too_strict=False)
    if not problem.monotone:
        return ""
    full_mask = bits.make_full_mask(problem.attribute_count)
    varying = [a for a, column in enumerate(system.attributes) if (column.codes != column.codes[0]).any()]
    form = problem.get_measure_form()
    core_size = 0 if form is None else form.required.bit_count()
    if len(varying) > 1 and not any(problem.is_preserving(full_mask ^ 1 << a, execution) for a in varying):
        subject = (
            "every attribute" if len(varying) == problem.attribute_count else "every non-constant attribute"
        )
        text = f"{subject} is kept: removing any one takes the measure past its threshold"
    elif core_size > _DEGENERATE_CORE_FRACTION * problem.attribute_count > 1:
        text = (
            f"at least {core_size} of {problem.attribute_count} attributes are kept: "
            "removing any of them takes the measure past its threshold"
        )
    else:
        return ""
    return text + _format_advice(parameters, is_too_strict=True)


def _format_advice(parameters: CriterionParameters, *, is_too_strict: bool) -> str:
    changes = []
    if is_too_strict and parameters.delta:
        changes.append("a smaller --delta")
    if is_too_strict and parameters.t_norm and parameters.normalize != "std":
        changes.append("--normalize std")
    if parameters.beta:
        changes.append("another --beta")
    for flag, value in (
        ("epsilon", parameters.epsilon),
        ("consistency-threshold", parameters.consistency_threshold),
    ):
        if value or (is_too_strict and value is not None):
            changes.append(f"a {'larger' if is_too_strict else 'smaller'} --{flag}")
    return f"; try {' or '.join(changes)}" if changes else ""


def configure_epsilon(
    compile_criterion: Compiler, criterion: Criterion, parameters: CriterionParameters
) -> Criterion:
    return bind_parameters(compile_criterion, criterion, parameters.fill_defaults(epsilon=Decimal(0)))


def configure_beta(
    compile_criterion: Compiler, criterion: Criterion, parameters: CriterionParameters
) -> Criterion:
    if parameters.beta is None:
        raise InputError(f"{criterion.name} needs `beta`, above 0.5 and at most 1, such as `beta=0.9`")
    return bind_parameters(compile_criterion, criterion, parameters)


def _check_equivalence(system: System) -> None:
    """Raise InputError unless the granules are equivalence classes."""
    for column in system.attributes:
        prefix = f"{column.location}: this criterion needs equivalence classes"
        if column.kind == "set":
            raise InputError(f"{prefix}, which set-valued cells do not form; read them with `text=COL`")
        if column.kind == "interval" and not tolerance.build_separator(column, True).equivalence:
            raise InputError(f"{prefix}, which overlapping intervals do not form; read them with `text=COL`")
        if column.radius:
            raise InputError(f"{prefix}, which `radius` does not form; use `bins`")
        if column.missing_count and system.missing != "value":
            raise InputError(
                f"{prefix}, which missing cells as wildcards do not form; pass `missing='value'`"
            )


def _compile_partition_measure(
    create_measure: MeasureFactory, system: System, execution: ExecutionContext, parameter: Decimal | None
) -> CompiledCriterion:
    _check_equivalence(system)
    attributes, labels, granules = tolerance.count_granule_decisions(system, execution)
    measure = create_measure([attribute.left for attribute in attributes], labels, Fraction(parameter or 0))
    return CompiledCriterion(MeasureProblem(measure), bool(granules.is_pure.all()))


def _compile_impurity(
    create_measure: MeasureFactory,
    system: System,
    execution: ExecutionContext,
    parameters: CriterionParameters,
) -> CompiledCriterion:
    if parameters.epsilon:
        return _compile_partition_measure(create_measure, system, execution, parameters.epsilon)
    # Both measures are strictly concave, so merging two classes keeps them only if their distributions agree.
    _check_equivalence(system)
    return distributions.compile_decision_distribution(system, execution, maxima_only=False)._replace(
        create_measure=partial(_create_class_measure, create_measure, system, Fraction())
    )


def _create_class_measure(
    create_measure: MeasureFactory, system: System, parameter: Fraction, execution: ExecutionContext
) -> Measure:
    codes = [attribute.left for attribute in tolerance.build_separators(system)]
    return create_measure(codes, tolerance.compute_decision_classes(system), parameter)


compile_entropy = partial(_compile_impurity, class_losses.EntropyMeasure)
compile_gini = partial(_compile_impurity, class_losses.GiniMeasure)


def compile_majority(
    system: System, execution: ExecutionContext, parameters: CriterionParameters
) -> CompiledCriterion:
    return _compile_partition_measure(class_losses.MajorityMeasure, system, execution, parameters.epsilon)


def compile_beta_dependency(
    system: System, execution: ExecutionContext, parameters: CriterionParameters
) -> CompiledCriterion:
    return _compile_partition_measure(class_losses.BetaDependencyMeasure, system, execution, parameters.beta)


def compile_beta_lower(
    system: System, execution: ExecutionContext, parameters: CriterionParameters
) -> CompiledCriterion:
    _check_equivalence(system)
    attributes, _, granules = tolerance.count_granule_decisions(system, execution)
    sizes = np.add.reduceat(granules.counts, granules.starts[:-1])
    min_majorities = class_losses.compute_min_majorities(system.object_count, Fraction(parameters.beta or 1))
    is_majority = granules.counts >= min_majorities[sizes[granules.entry_granules]]
    # 0 stands for no decision.
    decisions = np.zeros(len(sizes), np.intp)
    decisions[granules.entry_granules[is_majority]] = granules.entry_labels[is_majority] + 1
    problem = PairProblem(
        attributes, [separate_unequal(decisions[granules.granule_indices])], system.object_count
    )
    return CompiledCriterion(problem, bool(granules.is_pure.all()))
