"""Counts the leaves of trees whose nodes are parallel loops in native code. Its argument is the library."""

import ctypes
import sys
import time

library = ctypes.CDLL(sys.argv[1])


def leaves(depth, number):
    if depth == 0:
        time.sleep(number % 5 / 20_000)  # Uneven leaves make some joins wait.
        return 1
    counts = []
    visit = ctypes.CFUNCTYPE(None, ctypes.c_int)(lambda i: counts.append(leaves(depth - 1, 3 * number + i)))
    library.for_each(3, visit)
    return sum(counts)


for _ in range(20):
    assert leaves(5, 0) == 243
