"""Run the code in the manual, and write what it prints and draws into the pages."""

import shutil
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

from support.pages import PAGES, ROOT, with_outputs


def refresh(page: Path) -> None:
    with TemporaryDirectory() as folder, chdir(folder):
        text = with_outputs(page.read_text())
        page.write_text(text)
        for picture in Path().glob("*.png"):
            if f"pictures/{picture.name})" in text:
                shutil.copy(picture, ROOT / "docs" / "pictures")


if __name__ == "__main__":
    for page in PAGES:
        refresh(page)
