"""Names that every reader of LP and MPS files takes: `component(label,label)`, in short ASCII."""

import re
import unicodedata
from collections.abc import Hashable, Iterable

_LABEL_LENGTH = 24
_COMPONENT_LENGTH = 40
_NAME_LENGTH = 82  # CBC stops at 100, and suffixes take some.
_PLAIN = re.compile(r"[A-Za-z0-9_]+")
# Readers take names that start like this for numbers, and these words for part of the format.
_NUMBER = re.compile(r"[^a-z]|inf|nan|e(\d|\.|$)", re.IGNORECASE)
_KEYWORD = re.compile(
    r"(min|max)(imi[sz]e|imum)?|(bound|gen|general|integer|semi|range|row|column)s?|bin|binary|binaries"
    r"|s\.?t\.?|subject|such|to|that|free|end|endata|sos\d?|obj|objsense|rhs|name|marker|lazy|user",
    re.IGNORECASE,
)


class Tokens(dict[Hashable, str]):
    """Gives each label its own token. A changed label gets a dot, which a plain label never holds."""

    def __init__(self, length: int = _LABEL_LENGTH) -> None:
        self._length = length
        self._counts: dict[str, int] = {}

    def __missing__(self, label: Hashable) -> str:
        token = text = str(label)
        if len(text) > self._length or not _PLAIN.fullmatch(text):
            token = ".".join(_PLAIN.findall(_in_ascii(text)))[: self._length]
            token += "" if "." in token else "."
        self[label] = _unique(token, self._counts)
        return self[label]

    def changed(self) -> dict[str, str]:
        """Return the label of each token that differs from it."""
        return {token: str(label) for label, token in self.items() if token != str(label)}


class Names:
    """Makes names, no two alike."""

    def __init__(self) -> None:
        self.labels = Tokens()
        self.components = Tokens(_COMPONENT_LENGTH)
        self._counts: dict[str, int] = {}

    def of(self, component: str, indices: Iterable[tuple[Hashable, ...]], suffix: str = "") -> list[str]:
        stem = self.components[component.lstrip("_")]
        token = self.labels.__getitem__
        stem = f"x.{stem}" if _NUMBER.match(stem) or _KEYWORD.fullmatch(stem) else stem
        names = (f"{stem}({','.join(map(token, index))})" if index else stem for index in indices)
        return [
            _unique((name if len(name) <= _NAME_LENGTH else stem) + suffix, self._counts) for name in names
        ]

    def derived(self, names: Iterable[str], role: str) -> list[str]:
        """Name a further row or column for each of these."""
        return [_unique(f"{name}.{role}", self._counts) for name in names]


def _unique(name: str, counts: dict[str, int]) -> str:
    while name in counts:
        counts[name] += 1
        name = f"{name.rstrip('.')}.{counts[name]}"
    counts[name] = 1
    return name


def _in_ascii(text: str) -> str:
    """Drop accents, and spell out Greek letters and a leading minus."""
    letters = unicodedata.normalize("NFKD", re.sub("^-", "minus ", text))
    described = (
        (letter, unicodedata.name(letter, "")) for letter in letters if not unicodedata.combining(letter)
    )
    return "".join(
        name.split()[-1].lower() if name.startswith("GREEK") else letter for letter, name in described
    )
