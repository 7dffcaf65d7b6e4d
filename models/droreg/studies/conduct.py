"""Make the runs of a study that its folder does not hold yet."""

import json
from collections.abc import Callable, Iterator
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import pandas as pd
from joblib import Parallel, delayed

from droreg._util.deadline import Deadline
from droreg._util.files import replacing, write_atomically
from droreg._util.spreadsheets import as_csv
from droreg._util.terminal import progress_shown
from droreg.errors import InputError
from droreg.outliers.screen import screened
from droreg.studies.grid import Run, StudyProblem
from droreg.studies.isolation import isolated
from droreg.studies.runs import SHIFT_SECONDS, table_of
from droreg.tuning.search import choose_radius

Row = dict[str, Any]
_CONNECT_SECONDS = 10


def conduct(
    runs: list[Run],
    folder: Path,
    jobs: int,
    dask: str | None,
    report: Callable[[Row, int], None],
    shift: float = SHIFT_SECONDS,
) -> pd.DataFrame:
    """Return every run's row. `report` is given each new one, and how many are done.

    A run is done once its record is in `records`, unless it never started. `runs.csv` is made from the
    records of these runs alone.
    """
    for name in ("records", "logs"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    records = {run.key: _read_record(folder, run.key) for run in runs}
    done = {key: row for key, row in records.items() if row and row["outcome"] != "no start"}

    def publish() -> pd.DataFrame:
        table = table_of([done[run.key] for run in runs if run.key in done], shift)
        write_atomically(folder / "runs.csv", as_csv(table, index=False))
        return table

    table = publish()
    waiting = [run for run in runs if run.key not in done]
    # Radii are all settled first, since finding one beside a run would disturb its time.
    tasks = [(run, radius_of(run.problem, folder)) for run in waiting]
    for row, log in _on_cluster(tasks, dask) if dask else _locally(tasks, jobs):
        with replacing(folder / "logs" / f"{row['run']}.log") as file:
            file.write(log)
        _write_record(folder, row["run"], row)
        done[row["run"]] = row
        table = publish()
        report(row, len(done))
    return table


def radius_of(problem: StudyProblem, folder: Path) -> float:
    """Return a problem's radius as a number. One that needs tuning is tuned once, by the default solver."""
    if not isinstance(radius := problem.options["radius"], str):
        return float(radius)
    if not (record := _read_record(folder, problem.key)):
        settings = problem.settings()
        with progress_shown():
            data, sample = screened(problem.data, settings, Deadline())
            record = {"radius": choose_radius(data, sample, settings, Deadline())[0]}
        _write_record(folder, problem.key, record)
    return float(record["radius"])


def _read_record(folder: Path, key: str) -> Row | None:
    try:
        return dict(json.loads((folder / "records" / f"{key}.json").read_bytes()))
    except FileNotFoundError, ValueError:
        return None


def _write_record(folder: Path, key: str, record: Row) -> None:
    write_atomically(folder / "records" / f"{key}.json", json.dumps(record))


def _locally(tasks: list[tuple[Run, float]], jobs: int) -> Iterator[tuple[Row, bytes]]:
    """Threads will do, since each only waits for a process."""
    pool = Parallel(jobs, backend="threading", return_as="generator_unordered", batch_size=1)
    yield from pool(delayed(isolated)(*task) for task in tasks)


def _on_cluster(tasks: list[tuple[Run, float]], address: str) -> Iterator[tuple[Row, bytes]]:
    """Dask is used directly, since joblib would make the runs here if the cluster had one thread."""
    if not find_spec("distributed"):
        raise InputError('A cluster needs Dask. To get it: pip install "dask[distributed]".')
    distributed = import_module("distributed")
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}: {error}") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=_CONNECT_SECONDS)
        except TimeoutError:
            raise InputError(f"The Dask cluster at {address} has no workers.") from None
        futures = [client.submit(isolated, *task, pure=False) for task in tasks]
        yield from (future.result() for future in distributed.as_completed(futures))
