"""The dot product of a query with every row.

Not `matrix @ vector`: BLAS's threads spin while they wait for each other, which on a busy machine makes a
search many times slower, and its rounding depends on a row's position, which breaks ties at random.
"""

import functools
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from knowledge.search.ranking import Scores
from vendostore.contract.forks import per_process

# Below this many numbers, waking a second thread costs more than it saves.
_WORTH_SHARING = 2_000_000


def dot_products(matrix: Scores, vector: Scores) -> Scores:
    products = np.empty(len(matrix), np.float32)
    if matrix.size < _WORTH_SHARING:
        np.vecdot(matrix, vector, out=products)
        return products
    half = len(matrix) // 2
    second_half = functools.partial(np.vecdot, matrix[half:], vector, out=products[half:])
    shared = _second_thread().submit(second_half)
    np.vecdot(matrix[:half], vector, out=products[:half])
    if shared.cancel():
        # The other thread is busy, so waiting for it would be slower.
        second_half()
    else:
        shared.result()
    return products


@per_process
def _second_thread() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(1, thread_name_prefix="vendostore-search")
