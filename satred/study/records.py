"""The result of one step, as a worker returns it and the journal stores it."""

from typing import Any

# A JSON object. Its keys belong to version 1 of the journal: `error` marks a failure, `timed_out` an expired
# time limit, and `declined` a heuristic that is not applicable.
type Record = dict[str, Any]


def make_timeout_record(time_limit: float | None) -> Record:
    return {"error": f"no result within {time_limit:g} s", "timed_out": True}
