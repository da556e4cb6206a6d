"""Two ranks exchange doubles through mpi4py. Prints "WAY BYTES MICROSECONDS", the median, for each size.

exchange.py FILE.f64 BYTES...
"""

import statistics
import sys
from array import array
from collections.abc import Callable
from pathlib import Path

from mpi4py import MPI

world = MPI.COMM_WORLD
peer = 1 - world.rank


def median_seconds(file: "array[float]", count: int, exchange: Callable[["array[float]"], object]) -> float:
    tiled = file * (count // len(file) + 2)
    seconds = []
    for turn in range(max(5, min(501, 30_000_000 // (8 * count)))):
        first = 104729 * (2 * turn + world.rank) % len(file)
        sent = tiled[first : first + count]
        world.Barrier()
        start = MPI.Wtime()
        exchange(sent)
        seconds.append(MPI.Wtime() - start)
    return float(statistics.median(map(max, *world.allgather(seconds))))


def measure(file: "array[float]", size: int) -> None:
    received = array("d", bytes(size))
    ways: dict[str, Callable[[array[float]], object]] = {
        "mpi4py_buffer": lambda sent: world.Sendrecv(sent, peer, recvbuf=received),
        "mpi4py_pickle": lambda sent: world.sendrecv(sent, peer),
    }
    for name, exchange in ways.items():
        seconds = median_seconds(file, size // 8, exchange)
        if world.rank == 0:
            print(name, size, f"{1e6 * seconds:.3f}")


for argument in sys.argv[2:]:
    measure(array("d", Path(sys.argv[1]).read_bytes()), int(argument))
