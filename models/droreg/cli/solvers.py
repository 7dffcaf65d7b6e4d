"""`droreg solvers`."""

import click


@click.command()
def solvers() -> None:
    """Show which solvers are installed, what they can do, and how to get the others."""
    from droreg.solvers.survey import survey

    found = survey()
    table = [("Solver", "Version", "Integers", "Cones", "Nonlinear", "Warm starts")]
    for solver in found:
        can = solver.capabilities
        cones = "any norm" if can.power_cones else "l2 norm" if can.second_order_cones else "by cuts"
        table.append(
            (
                solver.name,
                solver.version or "missing",
                _yes(can.integers),
                cones,
                _yes(can.nonlinear),
                _yes(can.warm_starts),
            )
        )
    widths = [max(map(len, column)) + 2 for column in zip(*table, strict=True)]
    for row in table:
        click.echo("".join(map(str.ljust, row, widths, strict=True)).rstrip())
    click.echo()
    for solver in found:
        if solver.remark:
            click.echo(f"{solver.name} {solver.remark.removesuffix('.')}.")
    click.echo("Any other solver that Pyomo knows works by its name.")


def _yes(able: bool) -> str:
    return "yes" if able else "no"
