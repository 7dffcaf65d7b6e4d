"""`droreg compare` and `droreg report`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from droreg._util.files import write_atomically
from droreg._util.labels import counted
from droreg.cli.failures import check_outputs, reported
from droreg.cli.output import OUTPUT_FILE

if TYPE_CHECKING:
    from droreg.studies.study import Study

_INPUT_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command()
@click.argument("study_file", metavar="STUDY.toml", type=_INPUT_FILE)
@click.option(
    "-o",
    "folder",
    type=click.Path(file_okay=False, path_type=Path),
    help="The results.  [default: STUDY-results]",
)
@click.option("--dry-run", is_flag=True, help="List the runs, and make none.")
@click.option(
    "--jobs", type=click.IntRange(1), default=1, help="Runs at once. More than 1 disturbs their times."
)
@click.option("--dask", metavar="ADDRESS", help="Run on the Dask cluster whose scheduler is here.")
@click.option("--mps", is_flag=True, help="Also write the problems as MPS files, with their optima.")
def compare(
    study_file: Path, folder: Path | None, dry_run: bool, jobs: int, dask: str | None, mps: bool
) -> None:
    """Compare solvers on the problems that a study file lists.

    It writes runs.csv, report.html and each run's log. Given the same folder again, it makes only the runs
    that are missing. A solver's failure is recorded, and is no failure of the command.
    """
    with reported():
        import pandas as pd

        from droreg.studies import conduct, grid, library, measures
        from droreg.studies.study import Study

        study = Study.read(study_file)
        folder = folder or Path(f"{study_file.stem}-results")
        problems = grid.problems_of(study, study_file.parent)
        runs = grid.runs_of(study, problems)
        if dry_run:
            click.echo(pd.DataFrame([run.description for run in runs]).to_string(index=False))
            click.echo(f"{len(runs):,} runs of {counted(len(problems), 'problem')}.")
            return
        inputs = [study_file.parent / instance.data for instance in study.instances if instance.data]
        folder.mkdir(parents=True, exist_ok=True)
        check_outputs([folder / "runs.csv", folder / "report.html"], study_file, *inputs)

        def tell(row: dict[str, Any], count: int) -> None:
            click.echo(f"[{count}/{len(runs)}] {_run_name(row, study)}: {row['outcome']}", err=True)

        table = conduct.conduct(runs, folder, jobs, dask, tell, study.shift)
        _write_report(folder / "runs.csv", folder / "report.html")
        for title, part in measures.classes(table):
            ranks = measures.ranking(measures.by_problem(part)).rename_axis(index=None)
            click.echo(f"{title}\n{ranks.to_string(float_format='{:.3g}'.format, na_rep='-')}\n")
        click.echo(
            f"{table['success'].sum():,} of {len(table):,} runs succeeded. See {folder / 'report.html'}."
        )
        if mps:
            written = (library.write_instances(problems, table, folder)["file"] != "").sum()
            click.echo(f"Wrote {written:,} of {len(problems):,} problems to {folder / 'instances'}.")


@click.command()
@click.argument("runs", metavar="RUNS.csv", type=_INPUT_FILE)
@click.option("-o", "output", type=OUTPUT_FILE, help="The page.  [default: report.html beside RUNS.csv]")
def report(runs: Path, output: Path | None) -> None:
    """Make a study's report again, from its runs.csv alone."""
    with reported():
        check_outputs([output := output or runs.with_name("report.html")], runs)
        _write_report(runs, output)
    click.echo(f"Wrote {output}.")


def _run_name(row: dict[str, Any], study: Study) -> str:
    """Return all that tells a run from the others of its study."""
    parts = [
        f"{row['instance']} {row['model']}",
        f"norm {row['norm']:g}",
        f"radius {row['radius']:g}",
        row["extension"],
        f"{row['rows_built']} rows",
        row["cone"],
        f"tolerance {row['tolerance']:g}" if len(study.tolerances) > 1 else "",
        row["solver"],
        f"repetition {row['repetition']}" if study.repetitions > 1 else "",
    ]
    return ", ".join(filter(None, parts))


def _write_report(runs: Path, output: Path) -> None:
    from droreg.studies.page import page
    from droreg.studies.runs import read_runs

    write_atomically(output, page(read_runs(runs)))
