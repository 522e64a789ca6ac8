"""User-defined heuristics: functions from a `Task` to the selected attributes."""

import hashlib
import os
import random
import sys
import time
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np
from numpy.typing import NDArray

from satred.bitsets import bits
from satred.criteria.tolerance import compute_decision_classes
from satred.data.examples import example
from satred.errors import InputError
from satred.formatting.messages import format_value
from satred.heuristics.selection import Selection
from satred.reduction.reduction import Reduction
from satred.runtime.user_code import import_object, is_installed
from satred.study.datasets import Dataset
from satred.study.records import Record
from satred.study.worker import Worker

# A function, "module:function" or "file.py:function".
type PluginSpec = str | Callable[[Task], object]


class Task:
    """The argument of a plugin. Its methods and its return value identify attributes by name or index."""

    def __init__(self, reduction: Reduction, seed: int = 0, costs: Mapping[str, Any] | None = None) -> None:
        self.reduction, self.table, self.attributes = reduction, reduction.source, reduction.attributes
        self.seed = seed
        self.random = np.random.default_rng(seed)
        self.costs = {name: 1.0 if costs is None else float(costs[name]) for name in self.attributes}

    @cached_property
    def X(self) -> NDArray[np.int32]:
        """The value codes, of shape (object_count, attribute_count), with -1 for a missing cell."""
        system = self.reduction.system
        if system is None:
            raise InputError("a hypergraph has no X; use Task.clauses")
        return system.stack_codes()

    def get_values(self, name: str) -> NDArray[Any]:
        """`table.get_values(name)`, which is never binned, for the rows of `X`."""
        system = self.reduction.system
        if system is None or system.table is None:
            raise InputError("a hypergraph has no values; use Task.clauses")
        decisions = {column.name: column for column in system.decisions}
        return decisions[name].to_numpy() if name in decisions else system.table.get_values(name)[system.rows]

    @cached_property
    def y(self) -> NDArray[np.intp] | None:
        """The decision class index of each object, or None if the criterion has no decision."""
        system = self.reduction.system
        return compute_decision_classes(system) if system and system.decisions else None

    @cached_property
    def clauses(self) -> list[frozenset[str]]:
        """The minimal clauses, shortest first. A set preserves the criterion iff it intersects each."""
        execution = self.reduction.start_execution()
        clauses = self.reduction.build_all_clauses(execution)
        if clauses is None:
            raise InputError(f"{self.reduction.criterion} has no explicit clauses here; use Task.preserves")
        return [frozenset(self.attributes[index] for index in clause) for clause in bits.to_lists(clauses)]

    def preserves(self, attributes: object) -> bool:
        execution = self.reduction.start_execution()
        problem = self.reduction.build_problem(execution)
        return problem.is_preserving(self.parse_subset(attributes), execution)

    def parse_subset(self, attributes: object) -> int:
        """Convert names, indices or a Boolean mask to a bit set."""
        attribute_count = len(self.attributes)
        if isinstance(attributes, Selection):
            attributes = attributes.attributes
        if isinstance(attributes, str):
            attributes = [attributes]
        if not isinstance(attributes, Iterable) or isinstance(attributes, Mapping | bytes):
            raise InputError(f"expected names, indices or a Boolean mask, not {type(attributes).__name__}")
        # The bound tolerates repeated names, and rejects an infinite iterator.
        max_item_count = 4 * attribute_count + 3
        items = list(islice(attributes, max_item_count + 1))
        if len(items) > max_item_count:
            raise InputError(f"the list is far longer than the {attribute_count} attributes")
        if all(isinstance(item, str) for item in items):
            return self.reduction.encode_subset(items)
        if all(isinstance(item, bool | np.bool_) for item in items):
            if len(items) != attribute_count:
                raise InputError(f"the mask has {len(items)} elements for {attribute_count} attributes")
            return bits.make_subset(np.flatnonzero(items))
        for item in items:
            is_integer = isinstance(item, int | np.integer) and not isinstance(item, bool)
            if not is_integer or not 0 <= item < attribute_count:
                raise InputError(
                    f"{format_value(item)} is not an index from 0 to {attribute_count - 1}", value=item
                )
        if len(set(items)) < len(items):
            raise InputError("an index is repeated; if this is a mask of 0 and 1, convert it to Boolean")
        return bits.make_subset(items)


def get_plugin_name(spec: PluginSpec) -> str:
    if isinstance(spec, str):
        return spec.rpartition(":")[2]
    return str(getattr(spec, "__name__", type(spec).__name__)).strip("<>")


class Plugin:
    """Loads and runs a plugin's function in a worker process."""

    def __init__(self, name: str, spec: PluginSpec, progress: Callable[[str], None] | None) -> None:
        if not (all(spec.rpartition(":")) if isinstance(spec, str) else callable(spec)):
            raise InputError(
                f"a plugin is a function or module:function, not {format_value(spec)}",
                parameter="plugins",
                value=spec,
            )
        try:
            self._serialized = spec if isinstance(spec, str) else bytes(cloudpickle.dumps(spec))
        except Exception as error:
            raise InputError(f"the plugin {name} cannot be pickled: {error}", parameter="plugins") from None
        self.name = name
        self.worker = Worker(partial(_initialize_plugin, self._serialized), progress)
        self.fingerprint = ""

    def load_function(self) -> None:
        """Start the worker, import the function there, and set `fingerprint`."""
        record = self.worker.start()
        if "error" in record:
            description = self._serialized if isinstance(self._serialized, str) else self.name
            raise InputError(f"cannot load the plugin {description}: {record['error']}", parameter="plugins")
        self.fingerprint = record["fingerprint"]

    def select_attributes(self, dataset: Dataset, seed: int, time_limit: float | None) -> Record:
        return self.worker.run_task(partial(_run_plugin, self._serialized, dataset, seed), time_limit)


# The functions below run in the worker process. `serialized` is a pickle or a "module:function" string.


def _deserialize_function(serialized: str | bytes) -> Any:
    if isinstance(serialized, bytes):
        return cloudpickle.loads(serialized)
    function = import_object(serialized)
    if not callable(function):
        raise InputError(f"{get_plugin_name(serialized)} is not a function")
    return function


def _initialize_plugin(serialized: str | bytes) -> Record:
    """Return a fingerprint of the function, its module, and the non-installed modules that it imports."""
    # Load the kernels now, outside the time limit of the first run.
    Reduction(example("cars-rated")).count()
    Task(Reduction(example("cars-rated"))).preserves([])
    preloaded_modules = set(sys.modules)
    plugin_module = getattr(_deserialize_function(serialized), "__module__", None)
    digest = hashlib.sha256(serialized.encode() if isinstance(serialized, str) else serialized)
    for name in sorted(set(sys.modules) - preloaded_modules):
        path = getattr(sys.modules[name], "__file__", None)
        if not isinstance(path, str) or not os.path.isfile(path):
            continue
        if name == plugin_module or not is_installed(path):
            digest.update(Path(path).read_bytes())
    return {"fingerprint": digest.hexdigest()}


def _run_plugin(serialized: str | bytes, dataset: Dataset, seed: int) -> Record:
    function = _deserialize_function(serialized)
    random.seed(seed)
    np.random.seed(seed)
    task = Task(dataset.create_reduction(), seed, dataset.costs.prices if dataset.costs else None)
    start_time = time.perf_counter()
    return_value = function(task)
    try:
        subset = task.parse_subset(return_value)
    except InputError as error:
        raise InputError(f"the return value is not a set of attributes: {error}") from None
    return {"attributes": task.reduction.decode_subset(subset), "seconds": time.perf_counter() - start_time}
