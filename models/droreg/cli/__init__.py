"""The `droreg` command. Its modules import the heavy libraries only once a command runs."""

import io
import sys

import click

from droreg.cli.compare import compare, report
from droreg.cli.explain import explain
from droreg.cli.export import export
from droreg.cli.fit import fit
from droreg.cli.predict import predict
from droreg.cli.solvers import solvers
from droreg.cli.verify import verify


@click.group(
    commands=[fit, predict, explain, export, verify, compare, report, solvers],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(package_name="droreg")
def main() -> None:
    """Wasserstein distributionally robust regression, solved to a verified optimum."""
    # Redirected output has a code page on Windows, which cannot spell every column's name.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace")
