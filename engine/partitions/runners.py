"""Where a function over partitions runs: in this process, or on Dask's workers. Either adds up results in order."""

import logging
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import islice
from typing import TYPE_CHECKING, Any, TypeVar

from engine.analysis.compare import Progress, no_progress
from engine.errors import FourfoldError
from engine.partitions.files import Partition
from engine.threads import one_blas_thread
from engine.version import __version__

if TYPE_CHECKING:
    from distributed import Client, Future

T = TypeVar("T")
CONNECT_SECONDS = 10
NO_WORKER_SECONDS = 60
# Results wait on the workers to be added up in order, so only so many tasks for each thread are under way.
_TASKS_PER_THREAD = 3


def add_summaries(first: Any, second: Any) -> Any:
    """Summaries add as numbers do. Dicts add key by key, tuples place by place, and lists join."""
    if isinstance(first, dict):
        return first | {
            key: add_summaries(first[key], value) if key in first else value for key, value in second.items()
        }
    if isinstance(first, tuple):
        return getattr(first, "_make", tuple)(map(add_summaries, first, second))  # a named tuple keeps its class
    return second if first is None else first + second


class Runner:
    """Streams the partitions through this process."""

    def __init__(self, progress: Progress = no_progress) -> None:
        self.progress = progress

    def total(self, summarise: Callable[[Any], T], partitions: Sequence[Partition], message: str) -> T:
        """One pass: the sum of the partitions' summaries."""
        total: Any = None
        rows, done = sum(partition.rows for partition in partitions), 0
        self.progress(0.0, message)
        for partition, summary in zip(partitions, self._each(summarise, partitions), strict=True):
            total, done = total if summary is None else add_summaries(total, summary), done + partition.rows
            self.progress(done / rows, message)
        return total

    def _each(self, summarise: Callable[[Any], T], partitions: Sequence[Partition]) -> Iterator[T]:
        return (_run(summarise, partition, __version__) for partition in partitions)


class DaskRunner(Runner):
    """A task reads its own partition and holds all else that it needs, so Dask can redo it if its worker is lost."""

    def __init__(self, client: "Client", progress: Progress = no_progress) -> None:
        super().__init__(progress)
        self.client = client

    def _each(self, summarise: Callable[[Any], T], partitions: Sequence[Partition]) -> Iterator[T]:
        tasks = (self.client.submit(_result_or_error, summarise, each, __version__, pure=False) for each in partitions)
        pending = deque(islice(tasks, _TASKS_PER_THREAD * max(sum(self.client.nthreads().values()), 1)))
        while pending:
            yield self._result(pending.popleft())
            pending.extend(islice(tasks, 1))

    def _result(self, task: "Future") -> Any:
        try:
            while not task.done() or task.status == "lost":
                self._wait(task)
            outcome = task.result()
        except FourfoldError:
            raise
        except Exception as error:
            raise FourfoldError(
                f"The cluster could not finish a task ({type(error).__name__}: {error}). Check that its scheduler is "
                "running, and that each worker has Fourfold installed and 1 GB of memory."
            ) from error
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    def _wait(self, task: "Future") -> None:
        try:
            task.exception(timeout=1)
        except TimeoutError:
            try:
                self.client.wait_for_workers(1, NO_WORKER_SECONDS)
            except TimeoutError:
                raise FourfoldError(
                    f"The cluster has had no worker for {NO_WORKER_SECONDS} seconds. Start one with 'dask worker'."
                ) from None


def _run(summarise: Callable[[Any], T], partition: Partition, version: str) -> T:
    if version != __version__:
        raise FourfoldError(f"A worker has Fourfold {__version__}. Install {version} on every worker.")
    with one_blas_thread():
        return summarise(partition)


def _result_or_error(summarise: Callable[[Any], T], partition: Partition, version: str) -> T | Exception:
    """A fault of the data is returned, which keeps it apart from the cluster's faults and out of the worker's log."""
    try:
        return _run(summarise, partition, version)
    except (FourfoldError, ArithmeticError) as error:
        return error


@contextmanager
def runner_for(cluster: str | None, progress: Progress = no_progress) -> Iterator[Runner]:
    """`cluster` is None for this process, "local" for a worker on each of this machine's cores, or an address."""
    if cluster is None:
        yield Runner(progress)
        return
    try:
        import dask.config
        from distributed import Client, LocalCluster
    except ImportError:
        raise FourfoldError("A cluster needs Dask. Install it with: pip install 'fourfold[cluster]'") from None
    logging.getLogger("distributed").setLevel(logging.CRITICAL)  # its faults reach the user as our own errors
    with ExitStack() as stack:
        target: Any = cluster
        if cluster == "local":
            stack.enter_context(dask.config.set({"distributed.scheduler.http.routes": []}))
            options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": logging.CRITICAL}
            target = stack.enter_context(LocalCluster(threads_per_worker=1, **options))
        try:
            client = stack.enter_context(Client(target, timeout=CONNECT_SECONDS, set_as_default=False))
        except (OSError, ValueError) as error:
            raise FourfoldError(
                f"No Dask scheduler answers at '{cluster}'. Give 'local', or the address that 'dask scheduler' prints."
            ) from error
        yield DaskRunner(client, progress)
