"""Refuse, before any model is built, data that a model cannot take."""

from drodata import Dataset
from drodata.columns import listed
from droreg.errors import InputError
from droreg.sample import Sample
from droreg.settings import Settings


def checked_sample(data: Dataset, settings: Settings) -> Sample:
    if data.categories and not settings.is_linear:
        raise InputError(
            f"A {settings.model} fit takes no categories, as in {listed(list(data.categories))}. "
            "Choose the predictors (with -x, in the command), or fit each category on its own."
        )
    return Sample.of(data)
