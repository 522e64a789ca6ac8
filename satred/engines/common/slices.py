"""The interface of a resumable engine.

*Work* is computed from counts, such as propagations or kernel steps, and never read from a clock, so that a
schedule based on it is reproducible. Each engine scales its counts so that a unit takes about a nanosecond.
"""

from collections.abc import Generator
from typing import NamedTuple


class Slice(NamedTuple):
    """What an engine reports when it suspends."""

    # The work since the previous slice.
    work: int
    # The lower bound that this engine has proved so far, which measures its progress.
    lower: int = 0


# A generator that updates a `Bounds`, and keeps its state between slices. `close` releases its resources.
type EngineRun = Generator[Slice]
