"""The built-in criteria, each with its capabilities, and their lookup by name."""

from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from functools import partial
from typing import Any

from satred.criteria import (
    contexts,
    distance_based,
    distributions,
    dominance,
    lattices,
    local,
    measure_based,
    variable_consistency,
)
from satred.criteria.compiled import CompiledCriterion
from satred.criteria.criterion import PAIR_DEFINITIONS, ConceptMatrix, Criterion, Strength
from satred.criteria.parameters import parse_parameters
from satred.data.hypergraph import HITTING_SET
from satred.data.table import System, Table
from satred.errors import InputError
from satred.runtime.execution import ExecutionContext

_define_local = partial(Criterion, iterate_local_pairs=local.iterate_required_pairs)
_define_distribution = partial(Criterion, always_monotone=False, always_has_pairs=False)
_define_dominance = partial(_define_local, relation="dominance", counterpart="dominance")


def _define_pair_criterion(name: str, **capabilities: Any) -> Criterion:
    preserves, compile_pairs, conclusion = PAIR_DEFINITIONS[name]
    return _define_local(
        name,
        preserves,
        compile_pairs,
        needs_decision=conclusion is not None,
        rule_conclusion=conclusion,
        **capabilities,
    )


_TOLERANCE_CRITERIA = (
    _define_pair_criterion("indiscernibility"),
    _define_pair_criterion("generalized-decision"),
    _define_pair_criterion(
        "positive-region",
        parameter_names=("delta", "metric", "normalize", "epsilon"),
        configure=distance_based.configure_positive_region,
    ),
    _define_pair_criterion("decision-relative"),
    _define_distribution(
        "distribution",
        "each decision's share of every granule",
        partial(distributions.compile_decision_distribution, maxima_only=False),
    ),
    _define_distribution(
        "max-distribution",
        "the most frequent decisions in every granule",
        partial(distributions.compile_decision_distribution, maxima_only=True),
    ),
)


def _reject_unconfigured(system: System, execution: ExecutionContext) -> CompiledCriterion:
    raise InputError("this criterion has parameters; pass it to reduce()", parameter="criterion")


_define_measure = partial(Criterion, compile=_reject_unconfigured, always_has_pairs=False)
_define_epsilon = partial(_define_measure, parameter_names=("epsilon",))
_define_beta = partial(_define_measure, parameter_names=("beta",))

_MEASURE_CRITERIA = (
    _define_measure(
        "fuzzy-positive-region",
        "the total membership in the fuzzy positive region",
        parameter_names=("t_norm", "normalize", "epsilon"),
        configure=distance_based.configure_fuzzy,
    ),
    _define_epsilon(
        "entropy",
        "the conditional entropy of the decision",
        configure=partial(measure_based.configure_epsilon, measure_based.compile_entropy),
    ),
    _define_epsilon(
        "gini",
        "the mean Gini impurity of the decision",
        configure=partial(measure_based.configure_epsilon, measure_based.compile_gini),
    ),
    _define_epsilon(
        "majority",
        "the number of objects that a majority vote in each granule classifies correctly",
        configure=partial(measure_based.configure_epsilon, measure_based.compile_majority),
    ),
    _define_beta(
        "beta-lower",
        "the decision, if any, that has a share of at least beta in each granule",
        configure=partial(measure_based.configure_beta, measure_based.compile_beta_lower),
        always_has_pairs=True,
    ),
    _define_beta(
        "beta-dependency",
        "the number of objects in whose granule a decision has a share of at least beta",
        configure=partial(measure_based.configure_beta, measure_based.compile_beta_dependency),
        always_monotone=False,
    ),
)

_DOMINANCE_CRITERIA = (
    _define_dominance(
        "dominance",
        "which objects dominate which",
        dominance.compile_dominance,
        needs_decision=False,
        counterpart="dominance-lower",
    ),
    _define_dominance(
        "dominance-lower",
        "the lower approximation of every upward class",
        dominance.compile_lower,
        rule_conclusion="at-least",
    ),
    _define_dominance(
        "dominance-upper",
        "the upper approximation of every upward class",
        dominance.compile_upper,
        iterate_local_pairs=partial(local.iterate_required_pairs, incoming=True),
        rule_conclusion="at-most",
    ),
    _define_dominance(
        "dominance-quality",
        "which objects are consistent with dominance",
        dominance.compile_quality,
        iterate_local_pairs=dominance.iterate_quality_pairs,
    ),
    _define_measure(
        "dominance-consistency",
        "the variable-consistency lower approximation of every upward and downward class",
        relation="dominance",
        counterpart="dominance",
        parameter_names=("consistency_threshold",),
        configure=variable_consistency.configure_consistency,
    ),
)

_define_context = partial(Criterion, relation="context", needs_decision=False, always_has_pairs=False)

_CONTEXT_CRITERIA = (
    _define_context(
        "lattice",
        "the extents of the concept lattice",
        lattices.compile_lattice,
        concept_matrix=ConceptMatrix("classical"),
    ),
    _define_context(
        "granular",
        "every object concept's extent",
        contexts.compile_granular,
        always_has_pairs=True,
        iterate_local_pairs=local.iterate_required_pairs,
    ),
    _define_context(
        "oe-lattice",
        "the extents of the object-induced three-way lattice",
        lattices.compile_oe_lattice,
        concept_matrix=ConceptMatrix("oe"),
    ),
    _define_context(
        "oe-meet",
        "the meet-irreducible object-induced extents",
        lattices.compile_oe_lattice,
        concept_matrix=ConceptMatrix("oe", "meet_irreducible"),
    ),
    _define_context(
        "oe-join",
        "the join-irreducible object-induced extents",
        lattices.compile_oe_join,
        concept_matrix=ConceptMatrix("oe", "join_irreducible", needs_distinct_rows=True),
    ),
    _define_context(
        "oe-granular",
        "every object's object-induced extent",
        lattices.compile_oe_granular,
        always_has_pairs=True,
        concept_matrix=ConceptMatrix("oe", "join_irreducible"),
    ),
    _define_context(
        "ae-lattice",
        "the extents of the attribute-induced three-way lattice",
        lattices.compile_ae_lattice,
        concept_matrix=ConceptMatrix("ae"),
    ),
    _define_context(
        "ae-meet",
        "the meet-irreducible attribute-induced extents",
        lattices.compile_ae_lattice,
        concept_matrix=ConceptMatrix("ae", "meet_irreducible"),
    ),
    _define_context("ae-join", "the join-irreducible attribute-induced extents", lattices.compile_ae_join),
    _define_context(
        "ae-granular",
        "the attribute-induced extents of single attributes",
        lattices.compile_ae_lattice,
        concept_matrix=ConceptMatrix("ae", "meet_irreducible"),
    ),
)


def _define_neighbourhood_criteria(strength: Strength) -> Iterator[Criterion]:
    define_criterion = partial(
        Criterion, relation="context", neighbourhood_strength=strength, counterpart="lattice"
    )
    yield define_criterion(
        f"{strength}-neighbourhood",
        f"the part of every granule outside the object's {strength} neighbourhood",
        partial(contexts.compile_neighbourhood, strength=strength),
        iterate_local_pairs=local.iterate_required_pairs,
        has_granular_rules=True,
    )
    for name, maxima_only, preserves in (
        (f"{strength}-distribution", False, f"each {strength} neighbourhood's share of every granule"),
        (f"{strength}-max-distribution", True, f"which {strength} neighbourhoods hold most of every granule"),
    ):
        compile_criterion = partial(
            distributions.compile_neighbourhood_distribution, strength=strength, maxima_only=maxima_only
        )
        yield define_criterion(
            name,
            preserves,
            partial(compile_criterion, matrix=False),
            always_monotone=False,
            always_has_pairs=False,
        )
        yield define_criterion(
            f"{name}-matrix",
            f"the published discernibility matrix of {name}, which is not equivalent to it",
            partial(compile_criterion, matrix=True),
            approximates=name,
        )


# The keys are the headings of `satred criteria`.
FAMILIES = {
    "complete, incomplete and set-valued tables": _TOLERANCE_CRITERIA,
    "numeric and noisy tables": _MEASURE_CRITERIA,
    "ordered tables": _DOMINANCE_CRITERIA,
    "formal contexts": _CONTEXT_CRITERIA,
    "formal decision contexts": (
        *_define_neighbourhood_criteria("strong"),
        *_define_neighbourhood_criteria("weak"),
    ),
}
CRITERIA = {criterion.name: criterion for family in FAMILIES.values() for criterion in family}


def _reject_table(system: System, execution: ExecutionContext) -> CompiledCriterion:
    raise InputError(f"the criterion {HITTING_SET} applies to hypergraphs only", parameter="criterion")


# The criterion of every hypergraph, whose edges are the clauses. It is not in CRITERIA.
HITTING_SET_CRITERION = Criterion(
    HITTING_SET,
    "a vertex of every edge",
    _reject_table,
    relation=None,
    needs_decision=False,
    always_has_pairs=False,
)


# For the literature's names of families whose criteria are named otherwise.
_HINTS = {
    **dict.fromkeys(("neighbourhood", "neighborhood"), "use positive-region with `delta`"),
    **dict.fromkeys(("fuzzy", "fuzzy-rough"), "use fuzzy-positive-region"),
    **dict.fromkeys(("variable-precision", "vprs"), "use beta-lower or beta-dependency"),
}


def get_criterion(criterion: str | Criterion) -> Criterion:
    """Look up a criterion by name. A `Criterion` is returned unchanged."""
    if isinstance(criterion, Criterion):
        # Results, journals and certificates identify a criterion by its name.
        if criterion.user_function is not None and criterion.name in (*CRITERIA, HITTING_SET):
            raise InputError(
                f"{criterion.name!r} is the name of a built-in criterion; give yours another name",
                parameter="criterion",
                value=criterion.name,
            )
        return criterion
    if criterion not in CRITERIA:
        close_names = get_close_matches(criterion, CRITERIA, n=1)
        hint = f"did you mean {close_names[0]}?" if close_names else "`satred criteria` lists them"
        hint = _HINTS.get(criterion.casefold(), hint)
        if ":" in criterion:
            hint = "in Python, import the Criterion and pass it instead of its name"
        raise InputError(
            f"there is no criterion {criterion!r}; {hint}", parameter="criterion", value=criterion
        )
    return CRITERIA[criterion]


def resolve_criterion(table: Table, criterion: str | Criterion | None = None) -> Criterion:
    """`criterion` if given, otherwise the one that the table declares, otherwise the default for it."""
    return get_criterion(criterion or _fit_declared_criterion(table) or _choose_default_criterion(table))


def configure_criterion(criterion: Criterion, arguments: Mapping[str, Any]) -> Criterion:
    """`criterion` under the parameters in `arguments` that are not None, and the defaults of the others."""
    parameters = parse_parameters(arguments)
    for name in parameters.settings:
        if name not in criterion.parameter_names:
            names = ", ".join(other.name for other in CRITERIA.values() if name in other.parameter_names)
            raise InputError(f"`{name}` does not apply to {criterion.name}; it needs `criterion` {names}")
    if criterion.configure is None:
        return criterion
    return criterion.configure(criterion, parameters.fill_defaults(**criterion.parameters.settings))


def _fit_declared_criterion(table: Table) -> str | None:
    """The declared criterion, or its counterpart if the reading options added or removed the decision."""
    if table.criterion is None:
        return None
    declared = get_criterion(table.criterion)
    if table.decision is None or bool(table.decision) == declared.needs_decision:
        return declared.name
    if declared.relation == "context" and not declared.needs_decision:
        # A context stays a context; the decision columns are only left out of it.
        return declared.name
    return declared.counterpart


def _choose_default_criterion(table: Table) -> str:
    if table.decision == () or not table.columns:
        return "indiscernibility"
    has_sets = any(column.kind == "set" for column in table.columns)
    return "decision-relative" if has_sets else "generalized-decision"


def find_published_approximations(criterion: Criterion) -> list[str]:
    """The names of the `-matrix` criteria that approximate `criterion`."""
    return [candidate.name for candidate in CRITERIA.values() if candidate.approximates == criterion.name]
