"""Where the tests find the project's files."""

from pathlib import Path

ROOT = Path(__file__).parents[1]
SCRIPTS = ROOT / "scripts"
SAVED = ROOT / "tests" / "saved"
GOLDEN = ROOT / "tests" / "golden"
