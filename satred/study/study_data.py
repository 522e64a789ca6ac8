"""The data of a study, without its presentation."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from satred.data.notes import Note
from satred.runtime.status import Status
from satred.study.ranking import Ranking
from satred.study.results import ExactResult, FoldAccuracy, RunResult, RunSummary, group_runs


@dataclass(frozen=True, eq=False, repr=False)
class StudyData:
    datasets: tuple[ExactResult, ...]
    results: tuple[RunResult, ...]
    accuracy: tuple[FoldAccuracy, ...]
    # None without two heuristics that ran on the same two data sets, or without SciPy.
    ranking: Ranking | None
    # Versions, seeds, limits and the hashes of the inputs.
    record: Mapping[str, Any]
    has_costs: bool
    # COMPLETE or INTERRUPTED. A step that times out does not end the study.
    status: Status
    notes_by_dataset: Mapping[str, tuple[Note, ...]]

    @property
    def complete(self) -> bool:
        return self.status is Status.COMPLETE

    @property
    def notes(self) -> tuple[Note, ...]:
        return tuple(note for notes in self.notes_by_dataset.values() for note in notes)

    @property
    def settings(self) -> dict[str, str]:
        """For each data set, the criterion and the options that can change its optimum."""
        return {entry["dataset"]: entry["settings"] for entry in self.record["inputs"]}

    @property
    def summary(self) -> list[RunSummary]:
        return [RunSummary.from_runs(runs) for runs in group_runs(self.results).values()]

    @property
    def heuristics(self) -> list[str]:
        return list(dict.fromkeys(run.heuristic for run in self.results))

    def as_dict(self) -> dict[str, Any]:
        ranking = None
        if self.ranking:
            ranking = self.ranking._asdict() | {"pairs": [pair._asdict() for pair in self.ranking.pairs]}
        return {
            "results": [run._asdict() for run in self.results],
            "summary": [summary._asdict() for summary in self.summary],
            "datasets": [
                asdict(exact) | {"optimum": exact.optimum, "reducts": exact.reducts}
                for exact in self.datasets
            ],
            "ranking": ranking,
            "accuracy": [score._asdict() for score in self.accuracy],
            "notes": [
                {"dataset": dataset, **note.as_dict()}
                for dataset, notes in self.notes_by_dataset.items()
                for note in notes
            ],
            "record": self.record,
            "complete": self.complete,
        }
