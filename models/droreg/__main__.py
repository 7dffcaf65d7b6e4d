"""`python -m droreg` is the `droreg` command."""

from droreg.cli import main

main(prog_name="droreg")
