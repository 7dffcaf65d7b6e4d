"""What droreg raises. Faults in the data raise `drodata.DataError`."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from droreg.result import Result


class InputError(ValueError):
    """An option, a model or a file cannot be used as given. The message names the cause."""


class SolveError(RuntimeError):
    """A fit was needed and the solve gave none that can be trusted. `result` says how it ended."""

    def __init__(self, result: "Result") -> None:
        super().__init__(result)
        self.result = result

    def __str__(self) -> str:
        return f"{self.result.status}: {self.result.message}"
