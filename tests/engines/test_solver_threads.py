import sys

import highspy
import pytest
from pysat._utils import MainThread

import satred
from satred.engines.ilp.solver import SuspendableHighs
from tests.tables import write_edge_file


@pytest.fixture
def edge_path(tmp_path):
    return write_edge_file(tmp_path / "edges.dat", 24, 90, 4)


def test_pysat_never_installs_its_sigint_handler(monkeypatch, edge_path, tmp_path):
    """PySAT installs it where `MainThread.check` is true, unless the call has `expect_interrupt`."""
    is_main_thread, callers, unsafe_callers = MainThread.check, set(), set()

    def record_caller():
        frame = sys._getframe(1)
        callers.add(frame.f_code.co_name)
        if is_main_thread() and not frame.f_locals.get("expect_interrupt"):
            unsafe_callers.add(frame.f_code.co_qualname)
        return is_main_thread()

    monkeypatch.setattr(MainThread, "check", record_caller)
    reduction = satred.reduce(edge_path, engine="sat")
    size = reduction.minimum().size
    assert reduction.count(max_size=size).count == reduction.minimum(all=True).count
    satred.certify(satred.example("cars-rated"), tmp_path / "minimum.cert", minimum=True)
    assert callers >= {"new", "solve_limited"}
    assert not unsafe_callers


def test_highs_uses_the_requested_thread_count(monkeypatch, edge_path):
    call_solver, thread_counts = SuspendableHighs.callSolver, set()

    def record_thread_count(solver, problem, **options):
        thread_counts.add(problem.solverModel.getOptions().threads)
        call_solver(solver, problem, **options)

    monkeypatch.setattr(SuspendableHighs, "callSolver", record_thread_count)
    expected_size = satred.reduce(edge_path, engine="search").minimum().size
    # The caller's own use of HiGHS fixes the thread count of the main thread's scheduler.
    caller_model = highspy.Highs()
    caller_model.silent()
    caller_model.setOptionValue("threads", 2)
    caller_model.addBinary()
    highspy.Highs.resetGlobalScheduler(True)
    assert caller_model.run() == highspy.HighsStatus.kOk
    for jobs in (1, 3, 1):
        thread_counts.clear()
        minimum = satred.reduce(edge_path, engine="ilp", jobs=jobs).minimum()
        assert (minimum.size, minimum.optimal, thread_counts) == (expected_size, True, {jobs})
    assert caller_model.run() == highspy.HighsStatus.kOk
    highspy.Highs.resetGlobalScheduler(True)
