"""The small tables of the papers, and two counterexamples, each with its own decision and criterion."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from satred.data.options import materialize_iterators, parse_names
from satred.errors import InputError
from satred.formatting.messages import suggest_name

# Lazy, so that the command can list the names without loading NumPy.
lazy from satred.data.io.reading import read
lazy from satred.data.table import Table


@dataclass(frozen=True)
class Example:
    description: str
    criterion: str
    decision: tuple[str, ...] = ()


EXAMPLES = {
    "ae-join": Example("a context on which ae-join and ae-lattice differ", "ae-join"),
    "cars": Example("six cars with missing values", "indiscernibility"),
    "cars-rated": Example("six rated cars with a missing value", "generalized-decision", ("Evaluation",)),
    "decision-context": Example("a formal decision context", "strong-neighbourhood", ("d1", "d2", "d3")),
    "languages": Example("language skills, with sets in the cells", "decision-relative", ("Hired",)),
    "matrix-misleads": Example(
        "a decision context on which the discernibility matrix fails",
        "strong-distribution",
        ("d1", "d2", "d3"),
    ),
    "ordered": Example("an ordered decision table", "dominance-lower", ("decision",)),
    "sars": Example("patients and symptoms, a formal context", "oe-lattice"),
    "students": Example("students' grades with missing values", "indiscernibility"),
    "three-way": Example("a formal context for the three-way reductions", "oe-lattice"),
}


def example_names() -> tuple[str, ...]:
    return tuple(EXAMPLES)


def example(name: str, **options: Any) -> Table:
    """A bundled table. The options are those of `read`, and override what the example declares."""
    if name not in EXAMPLES:
        raise InputError(f"there is no example {name!r}; {suggest_name(name, example_names())}", value=name)
    declaration = EXAMPLES[name]
    options = materialize_iterators(options)
    if not options.get("decision") and not options.get("no_decision"):
        excluded_names = parse_names(options.get("ignore")) + parse_names(options.get("id"))
        decision = [column for column in declaration.decision if column not in excluded_names]
        options |= {"decision": decision, "no_decision": not decision}
    table = read(Path(__file__).with_name(f"{name}.csv"), **options)
    assert isinstance(table, Table)
    source = f"example {name}"
    columns = tuple(replace(column, source=source) for column in table.columns)
    return replace(table, columns=columns, criterion=declaration.criterion, source=source, guessed_id=None)
