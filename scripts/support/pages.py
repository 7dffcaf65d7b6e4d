"""Run the code in the manual's pages.

A `python` block is executed, and so is each `droreg` line of an `sh` block. A block that starts with a
comment such as `# rules.py` is saved as that file. An `output` block shows what the last block printed.
"""

import io
import re
import shlex
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from click.testing import CliRunner

from droreg.cli import main

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
_BLOCK = re.compile(r"^```(\S+)[^\n]*\n(.*?)^```$", re.DOTALL | re.MULTILINE)
_FILE_NAME = re.compile(r"# (\w+\.(?:py|toml))\n")


def with_outputs(page: str) -> str:
    """Return a page's text with its `output` blocks filled in. Files are written to the current folder."""
    namespace: dict[str, Any] = {}
    printed = ""

    def filled(block: re.Match[str]) -> str:
        nonlocal printed
        language, code = block.groups()
        if language == "output":
            return "\n".join(["```output", *(line.rstrip() for line in printed.splitlines()), "```"])
        printed = _run(language, code, namespace)
        return block[0]

    return _BLOCK.sub(filled, page)


def _run(language: str, code: str, namespace: dict[str, Any]) -> str:
    with redirect_stdout(io.StringIO()) as printed:
        if name := _FILE_NAME.match(code):
            Path(name[1]).write_text(code)
        elif language == "python":
            exec(code, namespace)
        elif language == "sh":
            for line in re.findall(r"^droreg (.*)", code, re.MULTILINE):
                run = CliRunner().invoke(main, shlex.split(line, comments=True))
                if run.exit_code:
                    raise RuntimeError(f"droreg {line} failed: {run.output}")
                print(run.stdout, end="")
    return printed.getvalue()
