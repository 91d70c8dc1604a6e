"""Arithmetic on vectors. A complex one is its real parts followed by its imaginary parts."""

import numpy as np

from kenner.support.parallel import inner, kernel


@kernel
def multiply(entity: np.ndarray, relation: np.ndarray, queries: np.ndarray) -> np.ndarray:
    """The complex product of each query's entity and directed relation."""
    product = np.empty((len(queries), entity.shape[1]), np.float32)
    for q in range(len(queries)):
        times(entity[queries[q, 0]], relation[queries[q, 1]], product[q])
    return product


@inner
def dot(left: np.ndarray, right: np.ndarray) -> np.float32:
    total = np.float32(0)
    for i in range(len(left)):
        total += np.float32(left[i]) * np.float32(right[i])
    return total


@inner
def times(a: np.ndarray, b: np.ndarray, out: np.ndarray) -> None:
    half = len(a) // 2
    a_im, b_im, out_im = a[half:], b[half:], out[half:]
    for i in range(half):
        out[i] = a[i] * b[i] - a_im[i] * b_im[i]
        out_im[i] = a[i] * b_im[i] + a_im[i] * b[i]


@inner
def times_conjugate(a: np.ndarray, b: np.ndarray, out: np.ndarray) -> None:
    half = len(a) // 2
    a_im, b_im, out_im = a[half:], b[half:], out[half:]
    for i in range(half):
        out[i] = a[i] * b[i] + a_im[i] * b_im[i]
        out_im[i] = a_im[i] * b[i] - a[i] * b_im[i]


@inner
def add_scaled(vector: np.ndarray, factor: np.float32, out: np.ndarray) -> None:
    for i in range(len(out)):
        out[i] += factor * vector[i]


def as_complex(vectors: np.ndarray) -> np.ndarray:
    """From real parts followed by imaginary parts."""
    real, imaginary = np.split(vectors, 2, axis=-1)
    return np.asarray(real + 1j * imaginary, np.complex64)
