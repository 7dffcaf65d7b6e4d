"""Print a benchmark's Markdown table as it goes, and stop it if two optima differ."""

import math

import click


def echo_header(*titles: str) -> None:
    echo_row(*titles)
    click.echo("|---" * len(titles) + "|")


def echo_row(*cells: object) -> None:
    click.echo(f"| {' | '.join(map(str, cells))} |")


def require_same_optimum(case: str, ours: float | None, theirs: float | None, tolerance: float) -> None:
    """A run that was stopped has no optimum to compare."""
    if ours is not None and theirs is not None and not math.isclose(ours, theirs, rel_tol=tolerance):
        raise click.ClickException(f"{case}: droreg finds {ours}, but its peer finds {theirs}.")
