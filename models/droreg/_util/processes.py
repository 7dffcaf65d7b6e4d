"""Share work out among processes."""

from collections.abc import Callable, Iterable, Iterator


def map_processes[Item, Found](
    function: Callable[[Item], Found], items: Iterable[Item], n_jobs: int
) -> Iterator[Found]:
    """Apply a function to each item, and yield the results in order."""
    if n_jobs == 1:
        return map(function, items)
    from joblib import Parallel, delayed  # slow to import

    found: Iterator[Found] = Parallel(n_jobs, return_as="generator")(map(delayed(function), items))
    return found
