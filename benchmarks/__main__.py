"""Time satred beside whichever peers are present, check that the answers agree, and print ratios."""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from benchmarks import report
from benchmarks.bench import Bench
from benchmarks.suites import SUITES

# These compare satred with itself, or with a program that does another job.
_SUITES_WITHOUT_PEERS = ("custom", "tall", "cores")


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "suites", nargs="*", metavar="SUITE", help=f"some of {', '.join(SUITES)} (default: all)"
    )
    parser.add_argument(
        "--data", type=Path, default=os.environ.get("SATRED_DATA"), help="the public data sets"
    )
    parser.add_argument("--only", default="", metavar="TEXT", help="only the inputs whose name contains this")
    parser.add_argument("--seed", type=int, default=0, help="for the generated inputs and costs")
    parser.add_argument(
        "--timeout", type=float, default=45, metavar="SECONDS", help="for each timed program or call"
    )
    parser.add_argument("--plot", type=Path, metavar="FILE", help="draw the ratios")
    for peer in ("shd", "runc-m", "htc-bdd", "findminhs", "uzl"):
        parser.add_argument(f"--{peer}", metavar="PROGRAM", help="the path of this peer")
    parser.add_argument("--rseslib", metavar="CLASSPATH", help="Java's class path for Rseslib and Weka")
    options = parser.parse_args()
    if unknown_suites := set(options.suites) - set(SUITES):
        parser.error(f"there is no suite {', '.join(sorted(unknown_suites))}")

    rows_by_suite = {}
    with tempfile.TemporaryDirectory() as temporary_directory:
        bench = Bench(options, Path(temporary_directory))
        for name in options.suites or SUITES:
            rows_by_suite[name] = [report.run_case(case, options.timeout) for case in SUITES[name](bench)]
            if rows_by_suite[name]:
                print(
                    f"### {name}\n\n{SUITES[name].__doc__}\n",
                    *report.format_table(rows_by_suite[name]),
                    "",
                    sep="\n",
                    flush=True,
                )
    if options.plot:
        report.plot_ratios(
            {name: rows for name, rows in rows_by_suite.items() if name not in _SUITES_WITHOUT_PEERS},
            options.plot,
        )
    return any(len(row.answers) > 1 for rows in rows_by_suite.values() for row in rows)


if __name__ == "__main__":
    sys.exit(main())
