"""The `droreg` command. Its modules import the heavy libraries only once a command runs."""

import click

from droreg.cli.fit import fit
from droreg.cli.predict import predict


@click.group(
    commands=[fit, predict],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(package_name="droreg")
def main() -> None:
    """Wasserstein distributionally robust regression, solved to a verified optimum."""
