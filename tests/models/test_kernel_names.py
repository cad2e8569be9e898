"""Compiled code from several processes meets in one, where equal symbols are taken for the same function."""

from itertools import count

from numba import njit

from fedbench.models.fused.compiler import kernel


def times(factor):
    @kernel
    def scaled(x):
        return factor * x

    return scaled


def test_closures_that_two_processes_number_alike_have_symbols_of_their_own(monkeypatch):
    symbols = set()
    for factor in (2, 3):
        monkeypatch.setattr("numba.core.bytecode.FunctionIdentity._unique_ids", count(10**9))  # as a new process does
        scaled = times(factor)
        assert njit(lambda x: scaled(x))(5) == 5 * factor  # noqa: B023
        symbols |= {overload.fndesc.mangled_name for overload in scaled.overloads.values()}
    assert len(symbols) == 2
