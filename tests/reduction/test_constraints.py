"""Constraints, groups, ranking, radii, approximate and local reducts against brute force."""

import random
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction

import pytest

import satred
from satred.cnf import constraints
from satred.discernibility import pairs
from satred.engines.common import thresholds
from satred.measures import pair_count, threshold
from tests import answers
from tests.definitions import neighbourhoods
from tests.definitions.analysis import ORDERED, Case, compute_cost, find_constrained_reducts
from tests.definitions.pairs import count_unseparated
from tests.definitions.reducts import find_minimal_sets, list_subsets
from tests.tables import make_hypergraph, make_table, to_index_sets

PAIRWISE_CRITERIA = (
    "indiscernibility",
    "generalized-decision",
    "positive-region",
    "decision-relative",
    *ORDERED,
)
DISTRIBUTION_CRITERIA = ("distribution", "max-distribution")
ATTRIBUTE_COUNT = 6


def generate_case(rng, criterion, has_missing=None):
    has_missing = rng.random() < 0.5 if has_missing is None else has_missing
    cells = [0.1, 0.2, 0.4, 0.7][: rng.randint(2, 4)] * 2
    if has_missing:
        cells.append(None)
    rows = [[rng.choice(cells) for _ in range(ATTRIBUTE_COUNT)] for _ in range(rng.randint(5, 12))]
    rows += rng.choices(rows, k=rng.randrange(3))
    lower = {a for a in range(ATTRIBUTE_COUNT) if rng.random() < 0.3}
    missing = rng.choice(["wildcard", "wildcard", "value"])
    return Case(rows, [rng.randrange(3) for _ in rows], criterion, missing, lower=lower)


def reduce_case(case, **options):
    source = make_table(case.rows, case.decisions, missing=case.missing)
    columns = [
        replace(column, preference="cost") if index in case.lower else column
        for index, column in enumerate(source.columns)
    ]
    return satred.reduce(replace(source, columns=tuple(columns)), case.criterion, **options)


def generate_costs(rng):
    generate_cost = rng.choice(
        [
            lambda: rng.randrange(3),
            lambda: Decimal(rng.randrange(300)) / 100,
            lambda: 10**20 + rng.randrange(4),
        ]
    )
    attribute_costs = [generate_cost() for _ in range(ATTRIBUTE_COUNT)]
    groups = [
        (generate_cost(), frozenset(rng.sample(range(ATTRIBUTE_COUNT), 3))) for _ in range(rng.randrange(3))
    ]
    named_groups = {
        f"g{index}": satred.Group(fee, tuple(map(str, members)))
        for index, (fee, members) in enumerate(groups)
    }
    return satred.Costs(dict(enumerate(attribute_costs)), named_groups), lambda subset: compute_cost(
        subset, attribute_costs, groups
    )


def assert_minimum_queries(reduction, expected, rng, engines=("sat", "ilp", "search", "auto")):
    costs, compute_subset_cost = generate_costs(rng) if rng.random() < 0.8 else (None, len)
    sorted_costs, top = sorted(map(compute_subset_cost, expected)), rng.randint(1, len(expected) + 1)
    cheapest = {reduct for reduct in expected if compute_subset_cost(reduct) == sorted_costs[0]}
    for engine in engines:
        minimum = reduction.minimum(costs, engine=engine)
        assert (
            minimum.optimal
            and minimum.cost == minimum.lower_bound == sorted_costs[0]
            and to_index_sets(minimum.reducts) <= cheapest
        )
        assert to_index_sets(reduction.minimum(costs, all=True, engine=engine).reducts) == cheapest
        ranking_result = reduction.minimum(costs, top=top, engine=engine)
        assert ranking_result.complete and to_index_sets(ranking_result.reducts) <= expected
        assert (
            [compute_subset_cost(frozenset(map(int, names))) for names in ranking_result.reducts]
            == list(ranking_result.costs)
            == sorted_costs[:top]
        )


def assert_all_queries(reduction, expected, rng, monotone=True):
    if not expected:
        for query in (
            reduction.minimum,
            reduction.count,
            reduction.relevance,
            lambda: [*reduction.reducts()],
        ):
            with pytest.raises(satred.NoReductError, match="no reduct does without"):
                query()
        return
    monotone_engines = ["search"] if monotone else []
    assert_minimum_queries(reduction, expected, rng, ["sat", "ilp", "auto", *monotone_engines])
    for max_size in (rng.randrange(ATTRIBUTE_COUNT), None):
        answers.assert_lists(reduction, expected, [*monotone_engines, "sat"], max_size)
    answers.assert_relevance(reduction, expected)


def generate_constraints(rng):
    attributes = rng.sample(range(ATTRIBUTE_COUNT), rng.randint(1, 3))
    split_index = rng.randint(0, len(attributes))
    return {"require": frozenset(attributes[:split_index]), "forbid": frozenset(attributes[split_index:][:2])}


@pytest.fixture(params=["eager", "lazy"])
def clause_generation(request, monkeypatch):
    """Lower the thresholds, so that small problems also run the code paths of large ones."""
    if request.param == "lazy":
        monkeypatch.setattr(pairs, "SAMPLE_CLAUSES", 2)
        monkeypatch.setattr(pairs, "MAX_VIOLATED_CLAUSES", 1)
        monkeypatch.setattr(constraints, "_GROUP_CLAUSES", 3)
        monkeypatch.setattr(threshold, "_SAMPLE_BATCHES", 1)
        monkeypatch.setattr(pair_count, "_MAX_CLAUSE_WORDS", 0)
        monkeypatch.setattr(thresholds, "MAX_DISCARDED_SETS", 0)


@pytest.mark.parametrize("criterion", PAIRWISE_CRITERIA)
def test_constraint_combinations_match_brute_force(criterion, clause_generation):
    rng = random.Random(criterion)
    for option_mask in rng.sample(range(16), 9):
        case, options = generate_case(rng, criterion), {}
        if option_mask & 1:
            options["radius"] = rng.choice([0.1, 0.3])
            case = Case(case.rows, case.decisions, criterion, case.missing, options["radius"], case.lower)
        attribute_constraints = generate_constraints(rng) if option_mask & 2 else {}
        row = rng.choice(case.objects) if option_mask & 4 else None
        tolerance, required_pairs = (
            rng.choice(["0.05", "0.1", "0.25"]) if option_mask & 8 else None,
            case.list_required_pairs(row),
        )

        def is_accepted(subset, case=case, row=row, tolerance=tolerance, required_pairs=required_pairs):
            if tolerance is None:
                return case.preserves(subset, row)
            return count_unseparated(required_pairs, subset) <= Fraction(tolerance) * len(required_pairs)

        reduction = reduce_case(
            case,
            **options,
            **attribute_constraints,
            tolerate=tolerance,
            object=None if row is None else row + 1,
        )
        assert reduction.unseparated([]) == len(required_pairs)
        assert_all_queries(
            reduction, find_constrained_reducts(ATTRIBUTE_COUNT, is_accepted, **attribute_constraints), rng
        )


@pytest.mark.parametrize("criterion", DISTRIBUTION_CRITERIA)
def test_constraints_under_non_monotone_criteria(criterion):
    rng = random.Random(criterion)
    for radius in (0, 0.1) * 8:
        case, attribute_constraints = (
            generate_case(rng, criterion, has_missing=True),
            generate_constraints(rng),
        )
        case = Case(case.rows, case.decisions, criterion, radius=radius)
        reduction = reduce_case(case, **attribute_constraints, radius=radius)
        assert_all_queries(
            reduction,
            find_constrained_reducts(ATTRIBUTE_COUNT, case.preserves, **attribute_constraints),
            rng,
            monotone=False,
        )


@pytest.mark.parametrize("criterion", PAIRWISE_CRITERIA)
def test_a_local_reduct_preserves_the_criterion_for_its_row(criterion):
    rng = random.Random(criterion)
    for _ in range(4):
        case = generate_case(rng, criterion)
        for x in case.objects:
            expected = find_minimal_sets(
                ATTRIBUTE_COUNT, lambda subset, case=case, x=x: case.preserves(subset, x)
            )
            assert to_index_sets(reduce_case(case, object=x + 1).reducts(engine="search")) == expected


@pytest.mark.parametrize("criterion", ["granular", "strong-neighbourhood", "weak-neighbourhood"])
def test_local_reducts_of_contexts(criterion):
    rng = random.Random(criterion)
    for _ in range(5):
        rows, labels = (
            [[rng.randrange(2) for _ in range(column_count)] for _ in range(8)] for column_count in (5, 2)
        )
        neighbourhood_sets = neighbourhoods.compute_neighbourhoods(labels, criterion.partition("-")[0])
        for x in range(8):

            def compute_local_value(
                subset,
                rows=rows,
                x=x,
                neighbourhood=frozenset() if criterion == "granular" else neighbourhood_sets[x],
            ):
                return neighbourhoods.compute_granules(rows, subset)[x] - neighbourhood

            reduction = satred.reduce(make_table(rows, *zip(*labels, strict=True)), criterion, object=x + 1)
            assert to_index_sets(reduction.reducts()) == find_minimal_sets(
                5,
                lambda subset, compute_local_value=compute_local_value: (
                    compute_local_value(subset) == compute_local_value(range(5))
                ),
            )


@pytest.mark.parametrize("criterion", [*PAIRWISE_CRITERIA, *DISTRIBUTION_CRITERIA])
def test_coverage_curve(criterion, clause_generation):
    rng = random.Random(criterion)
    for variant in range(8):
        case = generate_case(
            rng, criterion, has_missing=False if criterion in DISTRIBUTION_CRITERIA else None
        )
        attribute_constraints = (
            generate_constraints(rng) if variant & 1 else {"require": frozenset(), "forbid": frozenset()}
        )
        costs, compute_subset_cost = generate_costs(rng) if variant & 6 else (None, len)
        required_pairs, pareto_front = case.list_required_pairs(), []
        allowed = [
            subset
            for subset in list_subsets(ATTRIBUTE_COUNT)
            if attribute_constraints["require"] <= subset and not attribute_constraints["forbid"] & subset
        ]
        for point in sorted(
            (compute_subset_cost(subset), count_unseparated(required_pairs, subset)) for subset in allowed
        ):
            if not pareto_front or point[1] < pareto_front[-1][1]:
                pareto_front.append(point)
        reduction = reduce_case(case, **attribute_constraints)
        curve = reduction.coverage(costs)
        assert curve.complete and [(point.cost, point.unseparated) for point in curve.points] == pareto_front
        for point in curve.points:
            subset = frozenset(map(int, point.attributes))
            assert subset in allowed and point.required_pairs == len(required_pairs)
            assert (compute_subset_cost(subset), count_unseparated(required_pairs, subset)) == (
                point.cost,
                point.unseparated,
            )
        budget = rng.choice(pareto_front)[0]
        budget_points = reduction.coverage(costs, budget).points
        assert [(point.cost, point.unseparated) for point in budget_points] == [
            point for point in pareto_front if point[0] <= budget
        ]


@pytest.mark.parametrize("attribute_count", [12, 70])
def test_clauses_and_pair_counts_agree_on_larger_approximate_problems(attribute_count, monkeypatch):
    rng = random.Random(attribute_count)
    rows = [
        [rng.randrange(2 if attribute_count == 12 else 4) for _ in range(attribute_count)] for _ in range(60)
    ]
    source, costs = (
        make_table(rows, [rng.randrange(2) for _ in rows]),
        [rng.randint(1, 30) for _ in range(attribute_count)],
    )
    monkeypatch.setattr(threshold, "_SAMPLE_BATCHES", 10**6)
    reducts = to_index_sets(satred.reduce(source, tolerate=0.07).reducts(engine="search"))
    required_pairs = Case(
        rows, source.columns[-1].codes.tolist(), "generalized-decision"
    ).list_required_pairs()
    for reduct in rng.sample(sorted(reducts, key=sorted), 20):
        assert count_unseparated(required_pairs, reduct) <= 0.07 * len(required_pairs)
        assert all(
            count_unseparated(required_pairs, reduct - {a}) > 0.07 * len(required_pairs) for a in reduct
        )
    monkeypatch.setattr(threshold, "_SAMPLE_BATCHES", 1)
    assert to_index_sets(satred.reduce(source, tolerate=0.07).reducts()) == reducts
    assert satred.reduce(source, tolerate=0.07).minimum(costs).cost == min(
        compute_cost(reduct, costs) for reduct in reducts
    )


def test_constraints_on_a_hypergraph():
    graph = make_hypergraph(4, [[0, 1], [1, 2], [3]])
    assert to_index_sets(satred.reduce(graph, require="0").reducts()) == {
        frozenset({0, 1, 3}),
        frozenset({0, 2, 3}),
    }
    with pytest.raises(satred.NoReductError, match="without '3': a clause needs 3"):
        satred.reduce(graph, forbid="3").minimum()
    assert satred.reduce(make_hypergraph(2, [[], [0]]), forbid="0").count() == 0


def test_max_unseparated_uses_exact_arithmetic():
    # 0.29 * 100 is below 29 in floating point.
    source = make_table([[0, 0]] + [[0, 1]] * 29 + [[1, 1]] * 71, [0] + [1] * 100)
    assert list(satred.reduce(source, tolerate=0.29).reducts()) in ([("0",), ("1",)], [("1",), ("0",)])
    assert list(satred.reduce(source, tolerate="28.9%").reducts()) == [("1",)]


def test_check_witnesses_name_the_constraints():
    source = make_table([[0, 0, 0], [0, 1, 0], [1, 1, 0], [1, 1, 1]], [0, 1, 2, 3])
    reasons = satred.reduce(source, require="2", tolerate=0.2).check(["1", "2"]).reasons
    assert str(reasons["2"]) == "--require needs 2"
    assert str(reasons["1"]) == "leaving at most 1 pair unseparated needs one of {0, 1}"
    assert satred.reduce(source, object=1).check("1").reasons["1"].rows == ("1", "2")


@pytest.mark.parametrize(
    ("example", "options", "message"),
    [
        ("cars-rated", {"require": "Price", "forbid": "Price"}, "both required and forbidden"),
        ("cars-rated", {"forbid": "nothing"}, "not an attribute"),
        ("cars-rated", {"tolerate": 1}, "from 0 to below 1"),
        ("cars-rated", {"tolerate": "some"}, "must be a number"),
        ("cars-rated", {"tolerate": float("nan")}, "must be a number"),
        ("cars-rated", {"object": "x9"}, "names no row"),
        ("cars-rated", {"object": "x1", "criterion": "distribution"}, "has no local reducts"),
        (
            "cars-rated",
            {"tolerate": 0.1, "criterion": "max-distribution"},
            "not defined by separating pairs",
        ),
        ("three-way", {"tolerate": 0.1, "criterion": "lattice"}, "not defined by separating pairs"),
        ("three-way", {"radius": 1, "criterion": "granular"}, "yes or no"),
    ],
)
def test_invalid_constraints_are_rejected(example, options, message):
    with pytest.raises(satred.InputError, match=message):
        satred.reduce(satred.example(example), **options).minimum()


@pytest.mark.parametrize("attribute_count", [63, 64, 128])
def test_groups_across_a_word_boundary(attribute_count, clause_generation):
    last_vertex = attribute_count - 1
    groups = {name: satred.Group(5, (str(a), str(last_vertex - a))) for a, name in enumerate("gh")}
    costs = satred.Costs(dict.fromkeys(range(attribute_count), 1), groups)
    reduction = satred.reduce(make_hypergraph(attribute_count, [[0, 1], [last_vertex, last_vertex - 1]]))
    for engine in ("sat", "ilp", "search"):
        ties = reduction.minimum(costs, all=True, engine=engine).reducts
        assert to_index_sets(ties) == {frozenset({0, last_vertex}), frozenset({1, last_vertex - 1})}
        assert reduction.minimum(costs, top=9, engine=engine).costs == (7, 7, 12, 12)


@pytest.mark.parametrize(
    ("rows", "decisions"),
    [([[], []], [0, 1]), ([[0, 1]], [0]), ([[0], [1]], [0, 0]), ([[None], [None]], [0, 1])],
)
@pytest.mark.parametrize("options", [{}, {"object": 1}, {"radius": 1}, {"bins": "entropy"}])
def test_tables_with_no_required_pair(rows, decisions, options):
    reduction = satred.reduce(make_table(rows, decisions), tolerate=0.5, **options)
    assert list(reduction.reducts()) == reduction.minimum(top=2).reducts == [()]
    assert [(point.cost, point.coverage) for point in reduction.coverage().points] == [(0, 1)]
    assert all(not rule.conditions for rule in satred.decision_rules(reduction))


@pytest.mark.parametrize("forbid", [None, "1"])
def test_an_empty_edge_leaves_no_reduct_with_a_required_vertex(forbid, tmp_path):
    reduction = satred.reduce(make_hypergraph(3, [[0, 1], [], [2]]), require="0", forbid=forbid)
    assert list(reduction.reducts()) == []
    assert reduction.count() == 0
    for query in (
        reduction.minimum,
        reduction.relevance,
        lambda: satred.encode(reduction, tmp_path / "a.cnf"),
    ):
        with pytest.raises(satred.NoReductError, match="one of its clauses is empty"):
            query()
