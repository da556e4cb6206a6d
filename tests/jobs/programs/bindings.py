"""Large messages from rank 0 to rank 1 in each of mpi4py's ways. Prints "intact" for each that is."""

import ctypes
from array import array
from pathlib import Path

from mpi4py import MPI
from mpi4py.util import pkl5

world = MPI.COMM_WORLD
values = array("d", (i // 5 for i in range(60_000)))
record = {"step": 7, "values": values}


def check(same):
    print("intact" if same else "changed", flush=True)


def empty():
    return array("d", bytes(8 * len(values)))


def receive_through_ctypes():
    mapped = (line.split()[-1] for line in Path("/proc/self/maps").read_text().splitlines())
    library = ctypes.CDLL(next(path for path in mapped if Path(path).name.startswith(("libmpi.so", "libmpich.so"))))
    received = empty()
    double, comm = (ctypes.c_void_p(MPI._handleof(handle)) for handle in (MPI.DOUBLE, world))
    status = ctypes.create_string_buffer(64)
    library.MPI_Recv(ctypes.c_void_p(received.buffer_info()[0]), len(received), double, 0, 0, comm, status)
    return received


if world.rank == 0:
    world.Send(values, 1)
    world.send(record, 1)
    world.isend(record, 1).wait()
    pkl5.Intracomm(world).send(record, 1)
    world.Send(values, 1)
    world.bcast(record)
    world.allgather(record)
else:
    buffer = empty()
    world.Recv(buffer, 0)
    check(buffer == values)
    check(world.recv(source=0) == record)
    check(world.irecv(bytearray(1 << 20), 0).wait() == record)
    check(pkl5.Intracomm(world).recv(source=0) == record)
    check(receive_through_ctypes() == values)
    check(world.bcast(None) == record)
    check(world.allgather(record) == [record, record])
