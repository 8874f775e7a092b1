"""Mapping a function over workers."""

import pickle
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sized
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from dataclasses import dataclass
from typing import Any, Self

from limbwood.errors import InputError, check_whole
from limbwood.executors.job import Job, Parcel, limit_threads, pack
from limbwood.executors.pool import Pool, Scheduler, WorkerDied

MAX_WORKERS, MAX_LOCAL_WORKERS = 100_000, 1024
_WAKE_SECONDS = 0.5  # to notice workers that have joined
_AHEAD = 4  # results for each worker that may wait for an earlier one

Outcome = tuple[int, Any, Exception | None]  # index, value, error
Outcomes = Generator[Outcome, None, None]


@dataclass
class _Call:
    index: int
    item: bytes
    deaths: int = 0
    missed: bool = False  # it reached a worker that lacked the function


class Workers:
    """Processes that run jobs. Use it in a `with` block.

    Parameters
    ----------
    scheduler
        None for processes on this machine; a Dask scheduler's address or .json file; "mpi"; or
        any `concurrent.futures` executor, which is left running.
    workers
        The most jobs at once. The default is one for each of `threads`, or all that the scheduler
        has. A single local worker is this process itself.
    threads
        The cores that local workers divide among them. 0 means all that are available.

    Within a job, `threads=0` means that job's share of the cores, and BLAS is held to it too.
    """

    def __init__(
        self, scheduler: Scheduler = None, workers: int | None = None, threads: int = 0
    ) -> None:
        most = MAX_LOCAL_WORKERS if scheduler is None else MAX_WORKERS
        if workers is not None:
            check_whole("workers", workers, 1, most)
        from limbwood._native import core

        usable = core.available_threads(threads)
        self._threads = threads and usable
        self._pool = _open_pool(scheduler, workers, usable)

    @classmethod
    def if_asked(cls, scheduler: Scheduler, workers: int | None, threads: int) -> Self:
        """For work that threads already serve: this process alone, unless either is given."""
        return cls(scheduler, 1 if scheduler is None and workers is None else workers, threads)

    @property
    def count(self) -> int:
        """The number of jobs that can run at once, for now."""
        return self._pool.size() if self._pool else 1

    @property
    def job_seconds(self) -> float:
        """How long a job should take, for the cost of sending it not to matter."""
        return (self._pool or Pool).job_seconds

    @property
    def in_process(self) -> bool:
        """Whether jobs run in this process, where they can report progress."""
        return self._pool is None

    def map(
        self,
        function: Callable[[Any], Any] | Parcel,
        items: Iterable[Any],
        *,
        ordered: bool = False,
        keep_going: bool = False,
    ) -> Iterator[tuple[int, Any]]:
        """Yield (index, function(item)) as each finishes, or in order. Items are taken as needed.

        The function goes to each worker once, so bind what the jobs share to it, as with
        `partial`. A job whose worker dies is tried again, and at last raises WorkerDied. With
        `keep_going`, a job's exception is yielded as its value.
        """
        parcel = function if isinstance(function, Parcel) else Parcel(function)
        if self._pool is None:
            outcomes = _run_here(parcel.function, items, self._threads)
        else:
            outcomes = _run_on(self._pool, parcel, items, ordered)
        try:
            for index, value, error in outcomes:
                if error and not keep_going:
                    raise error
                yield index, error or value
        finally:
            outcomes.close()

    def close(self) -> None:
        if self._pool:
            self._pool.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _open_pool(scheduler: Scheduler, workers: int | None, threads: int) -> Pool | None:
    if scheduler is None:
        if (workers or threads) == 1:
            return None
        from limbwood.executors.local import LocalPool

        return LocalPool(workers or threads, threads)
    if isinstance(scheduler, Executor):
        return Pool(scheduler, workers or getattr(scheduler, "_max_workers", threads))
    if not isinstance(scheduler, str):
        raise InputError(
            f'scheduler must be "mpi", a Dask address or an Executor, not {scheduler!r}; '
            "for a Dask client, give client.scheduler.address"
        )
    if scheduler.lower() == "mpi":
        from limbwood.executors.mpi_pool import MPIPool

        return MPIPool(workers)
    from limbwood.executors.dask import DaskPool

    return DaskPool(scheduler, workers)


def _run_here(function: Callable[[Any], Any], items: Iterable[Any], threads: int) -> Outcomes:
    for index, item in enumerate(items):
        try:
            with limit_threads(threads):
                value = function(item)
        except Exception as error:
            yield index, None, error
        else:
            yield index, value, None


def _run_on(pool: Pool, parcel: Parcel, items: Iterable[Any], ordered: bool) -> Outcomes:
    total = len(items) if isinstance(items, Sized) else MAX_WORKERS
    fresh = (_Call(index, pack(item)) for index, item in enumerate(items))
    again: deque[_Call] = deque()
    running: dict[Future[bytes | None], _Call] = {}
    finished: dict[int, Outcome] = {}
    yielded, failure = 0, None

    def fill() -> None:
        size = pool.size()
        while len(running) < size and (again or len(finished) < _AHEAD * size):
            call = again.popleft() if again else next(fresh, None)
            if call is None:
                return
            send = call.missed or parcel.times_sent < size
            function = parcel.pickled if send else None
            parcel.times_sent += send
            job = Job(parcel.key, call.item, function, pool.job_threads(min(size, total)))
            running[pool.submit(job)] = call

    try:
        fill()
        while running:
            for future in wait(running, _WAKE_SECONDS, FIRST_COMPLETED).done:
                call = running.pop(future)
                if outcome := _outcome(pool, call, future):
                    finished[call.index] = outcome
                else:
                    again.append(call)
            try:
                fill()  # first, so that the workers are busy while the caller is
            except Exception as error:
                failure = error  # raised once the results that have arrived are handed over
            while finished and (not ordered or yielded in finished):
                first = min(finished, key=lambda index: (finished[index][2] is not None, index))
                yield finished.pop(yielded if ordered else first)  # any that failed come last
                yielded += 1
            if failure:
                raise failure
            fill()
    finally:
        pool.abandon(running)


def _outcome(pool: Pool, call: _Call, future: Future[bytes | None]) -> Outcome | None:
    """What became of a call, or None if it must be sent again."""
    if future.cancelled():
        raise ConnectionError("the scheduler dropped a job; check it, and run this again")
    error = future.exception()
    if error is None:
        pickled = future.result()
        call.missed = pickled is None
        return None if pickled is None else (call.index, pickle.loads(pickled), None)
    if not isinstance(error, Exception):
        raise error
    if pool.died(error):
        call.deaths += 1
        if call.deaths < pool.tries:
            return None
        died = WorkerDied(
            "a job ended the process that ran it, each time it was tried. It may have crashed or "
            "run out of memory; try fewer workers"
        )
        died.__cause__, error = error, died
    return call.index, None, error
