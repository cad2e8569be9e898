"""The register tile against NumPy, at every processor's width: LLVM legalises each on any host."""

import numpy as np
import pytest
from numba import njit, types

from fedbench.models.fused.moves import copy, transpose
from fedbench.models.fused.product import PADDING, build_product
from fedbench.models.fused.tile import AVX2, AVX512, NEON, SSE, width_for

MATRIX = types.float32[:, :]


@pytest.fixture(scope="module", params=[AVX512, AVX2, NEON, SSE], ids=["avx512", "avx2", "neon", "sse"])
def product(request):
    inner = build_product(request.param)
    compiled = njit((*[MATRIX] * 4, types.float32))(lambda a, b, start, out, gate: inner(a, b, start, out, gate))
    return lambda a, b, start, out, gate=0: compiled(a, b, start, out, gate)


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape).astype(np.float32)


def test_every_remainder_is_right_and_nothing_else_is_written(product):
    for rows in range(18):
        for depth, columns in [(0, PADDING), (1, PADDING), (7, 2 * PADDING), (33, 7 * PADDING)]:
            a, b, start = normal(rows, depth), normal(depth, columns), normal(rows, columns)
            frame = np.full((rows + 2, columns + 2), 7, np.float32)
            product(a, b, start, frame[1:-1, 1:-1])
            np.testing.assert_allclose(frame[1:-1, 1:-1], start + a @ b, atol=1e-5)
            frame[1:-1, 1:-1] = 7
            assert (frame == 7).all()


def test_a_transposed_product_accumulates_in_place(product):
    a, b, total = normal(50, 23), normal(50, 48), normal(23, 48)
    expected = total + a.T @ b
    product(a.T, b, total, total)
    np.testing.assert_allclose(total, expected, atol=2e-5)


def test_a_gate_scales_where_the_start_is_positive_and_zeroes_the_rest(product):
    a, b, start, out = normal(15, 5), normal(5, 112), np.maximum(normal(15, 112), 0), normal(15, 112)
    product(a, b, start, out, 1.5)
    np.testing.assert_allclose(out, np.where(start > 0, 1.5 * (a @ b), 0), atol=1e-5)


def test_one_row_can_start_every_row(product):
    a, b, bias, out = normal(9, 5), normal(5, 32), normal(32), normal(9, 32)
    product(a, b, np.lib.stride_tricks.as_strided(bias, (9, 32), (0, 4)), out)
    np.testing.assert_allclose(out, a @ b + bias, atol=1e-5)


def test_transposing_and_copying_any_size_write_nothing_else():
    turn, move = njit(lambda a, b: transpose(a, b)), njit(lambda a, b: copy(a, b))
    for rows in range(19):
        for columns in (1, 7, 8, 9, 16, 27):
            source, frame = normal(rows, columns), np.full((columns + 2, rows + 2), 7, np.float32)
            turn(source, frame[1:-1, 1:-1])
            np.testing.assert_array_equal(frame, np.pad(source.T, 1, constant_values=7))
        line = np.full(rows + 2, 7, np.float32)
        move(normal(rows), line[1:-1])
        np.testing.assert_array_equal(line, np.pad(normal(rows), 1, constant_values=7))


@pytest.mark.parametrize(
    ("triple", "features", "width"),
    [
        ("x86_64-unknown-linux-gnu", "+avx,+avx2,+avx512f", AVX512),
        ("x86_64-unknown-linux-gnu", "+avx,+avx2,-avx512f", AVX2),
        ("x86_64-unknown-linux-gnu", "-avx,+sse2", SSE),
        ("aarch64-unknown-linux-gnu", "+neon", NEON),
        ("arm64-apple-darwin", "", NEON),
    ],
)
def test_the_width_follows_the_processor(triple, features, width):
    assert width_for(triple, features) == width
