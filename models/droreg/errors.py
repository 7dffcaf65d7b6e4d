"""What droreg raises. Faults in the data raise `drodata.DataError`, and a failed solve `SolveError`."""


class InputError(ValueError):
    """An option, a model or a file cannot be used as given. The message names the cause."""


class OptionError(InputError):
    """An option's value cannot be used."""

    def __init__(self, option: str, fault: str) -> None:
        super().__init__(option, fault)
        self.option = option
        self.fault = fault

    def __str__(self) -> str:
        return f"{self.option} {self.fault}"


class NotConvexError(InputError):
    """An expression is neither linear nor a convex quadratic, where it has to be."""


class NotApplicableError(InputError):
    """An analysis does not exist for this kind of fit."""


class SolverMissingError(InputError):
    """A solver is unknown, or is not installed."""


class LicenceError(InputError):
    """A solver is installed, but its licence does not let it start."""
