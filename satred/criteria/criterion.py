"""A criterion compiles an information system into a problem, and declares what it supports."""

from collections.abc import Callable, Iterator
from dataclasses import KW_ONLY, dataclass, field
from functools import partial
from typing import Literal, NamedTuple

from satred.bitsets.bits import Indices
from satred.cnf.problem import Problem
from satred.criteria import tolerance
from satred.criteria.compiled import CompiledCriterion
from satred.criteria.local import LocalPairs, iterate_required_pairs
from satred.criteria.parameters import CriterionParameters
from satred.criteria.predicate import Predicate, compile_predicate
from satred.criteria.value_relation import PairCompiler, ValueRelation, compile_relation
from satred.data.options import check_choice
from satred.data.table import System
from satred.errors import InputError
from satred.runtime.execution import ExecutionContext

# What defines the granule of an object: equal or overlapping values, values at least as good, or
# having all of its yes/no attributes.
type RelationKind = Literal["tolerance", "dominance", "context"]
type Strength = Literal["strong", "weak"]
# What a rule induced from object x concludes: the decisions in the granule of x; the same, but only if
# there is exactly one; the decision of x; or a lower or upper bound on an ordered decision.
type RuleConclusion = Literal[
    "granule-decisions", "certain-decision", "object-decision", "at-least", "at-most"
]
# Yields the required pairs of each of the objects, given the system and its compiled problem.
type LocalPairStrategy = Callable[[System, Problem, Indices, ExecutionContext], Iterator[LocalPairs]]


class PairDefinition(NamedTuple):
    """What a criterion preserves of the granules, whichever relation defines those."""

    preserves: str
    compile: PairCompiler
    # None if there is no decision.
    rule_conclusion: RuleConclusion | None


PAIR_DEFINITIONS = {
    "indiscernibility": PairDefinition("every object's granule", tolerance.compile_indiscernibility, None),
    "generalized-decision": PairDefinition(
        "the decisions in every granule", tolerance.compile_generalized_decision, "granule-decisions"
    ),
    "positive-region": PairDefinition(
        "which granules hold one decision only", tolerance.compile_positive_region, "certain-decision"
    ),
    "decision-relative": PairDefinition(
        "the objects of other decisions in every granule",
        tolerance.compile_decision_relative,
        "object-decision",
    ),
}


class ConceptMatrix(NamedTuple):
    """The discernibility matrix that compares concepts of a lattice with their parents."""

    lattice_kind: Literal["classical", "oe", "ae"]
    # The concepts that are compared with their parents; None for all concepts.
    children: Literal["meet_irreducible", "join_irreducible"] | None = None
    # Whether the matrix omits the criterion's only clause on a context whose rows are all equal.
    needs_distinct_rows: bool = False


@dataclass(frozen=True)
class Criterion:
    """What a reduct must preserve. Other packages read these fields and never test `name`."""

    name: str
    # A noun phrase that completes "a reduct preserves ...".
    preserves: str
    compile: Callable[[System, ExecutionContext], CompiledCriterion] = field(repr=False)
    _: KW_ONLY
    # None where no objects are compared, as in a hypergraph.
    relation: RelationKind | None = "tolerance"
    needs_decision: bool = True
    # Whether supersets of a preserving set preserve on every table. For one table, see `Problem.monotone`.
    always_monotone: bool = True
    # Whether `compile` returns a `PairProblem` on every table. Otherwise it still may on some.
    always_has_pairs: bool = True
    # None if the criterion has no local reducts.
    iterate_local_pairs: LocalPairStrategy | None = field(default=None, repr=False)
    # None if the criterion induces no decision rules.
    rule_conclusion: RuleConclusion | None = None
    # Whether it induces granular rules, from the neighbourhoods of `neighbourhood_strength`.
    has_granular_rules: bool = False
    neighbourhood_strength: Strength | None = None
    concept_matrix: ConceptMatrix | None = None
    # The criterion that replaces this one as a table's declared default when the reading options add or
    # remove the decision. None selects the default for tables that declare no criterion.
    counterpart: str | None = None
    # For a published discernibility function that is not equivalent to its definition: the latter's name.
    approximates: str | None = None
    # The fields of CriterionParameters that it accepts, and the function that returns it with their values.
    parameter_names: tuple[str, ...] = ()
    configure: Callable[[Criterion, CriterionParameters], Criterion] | None = field(default=None, repr=False)
    # The values that `configure` bound, including defaults.
    parameters: CriterionParameters = field(default_factory=CriterionParameters, repr=False)
    # The argument of `from_predicate` or `from_relation`. None for a built-in criterion.
    user_function: Callable[..., object] | None = field(default=None, repr=False)

    @classmethod
    def from_predicate(
        cls, name: str, preserves: Predicate, *, monotone: bool = True, needs_decision: bool = True
    ) -> Criterion:
        """The criterion whose reducts are the minimal sets for which `preserves(table, attributes)` is true.

        `attributes` is a tuple of names. `monotone` asserts that every superset of such a set is one too.
        With `needs_decision=False`, the last column is not the default decision. See docs/custom.md.
        """
        _check_user_definition(name, preserves, "`preserves`")
        return cls(
            name,
            "the truth of its predicate",
            partial(compile_predicate, name, preserves, monotone),
            needs_decision=needs_decision,
            always_monotone=monotone,
            always_has_pairs=False,
            user_function=preserves,
        )

    @classmethod
    def from_relation(
        cls, name: str, separates: ValueRelation, *, base: str = "generalized-decision"
    ) -> Criterion:
        """The criterion `base`, with `separates(column, x, y)` in place of the inequality of values.

        `x` and `y` are equally long arrays of the known values of `column`. The result is a Boolean array:
        whether an object with `y[i]` is outside the granule of one with `x[i]`. See docs/custom.md.
        """
        _check_user_definition(name, separates, "`separates`")
        check_choice("`base`", base, [*PAIR_DEFINITIONS])
        definition = PAIR_DEFINITIONS[base]
        return cls(
            name,
            f"{definition.preserves}, under its own relation",
            partial(compile_relation, name, separates, definition.compile),
            needs_decision=definition.rule_conclusion is not None,
            iterate_local_pairs=iterate_required_pairs,
            rule_conclusion=definition.rule_conclusion,
            user_function=separates,
        )

    @property
    def has_user_relation(self) -> bool:
        return self.user_function is not None and self.always_has_pairs

    @property
    def uses_distances(self) -> bool:
        """Whether it compares numbers by their scaled differences, so that they need no bins."""
        return self.parameters.normalize is not None

    @property
    def label(self) -> str:
        """The name with the parameters, for messages."""
        parameters = ", ".join(f"`{name}={value}`" for name, value in self.parameters.settings.items())
        return f"{self.name} with {parameters}" if parameters else self.name

    @property
    def supports_discretization(self) -> bool:
        """Whether `bins` and `radius` apply. The attributes of a context are yes/no."""
        return self.relation in ("tolerance", "dominance")

    @property
    def uses_decision_classes(self) -> bool:
        """Whether it is defined by the decision classes in tolerance granules, without parameters."""
        return self.relation == "tolerance" and self.needs_decision and not self.parameters.settings


def _check_user_definition(name: object, function: object, function_parameter: str) -> None:
    if not (isinstance(name, str) and name.strip() and name.isprintable()):
        raise InputError(f"a criterion's `name` must be a printable string, not {name!r}", value=name)
    if not callable(function):
        raise InputError(f"{function_parameter} must be a function, not {type(function).__name__}")
