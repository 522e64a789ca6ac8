"""The --certificate option of `all` and `minimum`."""

import argparse
from collections.abc import Iterable
from contextlib import suppress
lazy from pathlib import Path

from satred.cli.exit_status import ExitStatus
from satred.errors import InputError, SatredError, TimeLimitError
lazy from satred.bitsets.bits import Bits
lazy from satred.certificates.proving import Prover, get_minimum_claim_kind
lazy from satred.cli.invocation import Invocation
lazy from satred.reduction.reduction import Reduction
lazy from satred.runtime.files import open_output


def add_certificate_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--certificate", metavar="FILE", help="save the answer with a proof that `satred verify` checks"
    )


class _DryRunError(Exception):
    """Makes `open_output` discard its temporary file."""


class Certifier:
    """Rejects an unsupported claim or path at construction. Without --certificate, it does nothing."""

    def __init__(self, args: argparse.Namespace, reduction: Reduction, invocation: Invocation) -> None:
        self._path, self._invocation = args.certificate, invocation
        self._prover: Prover | None = None
        self._failure_cause: str | None = None
        self._failure_exit_status: ExitStatus | None = None
        # The `costs` for `minimum`. The prover's copy replaces the path, since a pipe can be read only once.
        self.costs = getattr(args, "costs", None)
        if self._path is None:
            return
        self._input_paths = [args.file, self.costs]
        self._validate_path(getattr(args, "output", None))
        claim_kind = get_minimum_claim_kind(args.all, args.top) if "top" in args else "all"
        execution = reduction.start_execution(invocation.remaining_seconds)
        max_size = getattr(args, "max_size", None)
        self._prover = Prover(reduction, claim_kind, vars(args), execution, max_size, self.costs)
        self.costs = self._prover.claim.costs

    def _validate_path(self, output_path: str | None) -> None:
        if self._path in ("", "-"):
            raise InputError("--certificate needs the name of a file: standard output holds the answer")
        if output_path and Path(output_path).resolve() == Path(self._path).resolve():
            raise InputError("-o and --certificate name the same file")
        if not Path(self._path).is_fifo():
            with suppress(_DryRunError), open_output(self._path, self._input_paths):
                raise _DryRunError

    def record_batches(self, batches: Iterable[Bits]) -> Iterable[Bits]:
        return batches if self._prover is None else self._prover.record_batches(batches)

    def write_certificate(self, complete: bool) -> dict[str, object]:
        """Prove the recorded reducts if they are `complete`, and return the additional JSON field."""
        if self._prover is None:
            return {}
        invocation = self._invocation
        try:
            if complete:
                with open_output(self._path, self._input_paths) as file:
                    self._prover.write(file)
            else:
                self._failure_cause = "the answer is partial"
        except KeyboardInterrupt, TimeLimitError:
            status = invocation.get_stop_status()
            self._failure_cause = f"the proof was {invocation.format_stop_cause(status)}"
            self._failure_exit_status = invocation.get_exit_status(status)
        except SatredError as error:
            self._failure_cause = invocation.format_error(error)
            self._failure_exit_status = ExitStatus.ERROR
        invocation.end_computation()
        return {"certificate": None if self._failure_cause else self._path}

    def report_result(self, exit_status: ExitStatus) -> ExitStatus:
        """Print whether the certificate was written. A failure may override `exit_status`."""
        console = self._invocation.console
        if self._failure_cause:
            console.flush()
            console.print_error(f"no certificate was written: {self._failure_cause}")
        elif self._prover:
            console.print_summary_line(f"wrote the certificate {self._path}")
        return self._failure_exit_status or exit_status
