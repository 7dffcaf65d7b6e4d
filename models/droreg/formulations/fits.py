"""The kinds of fit that a result can hold, and so a saved file."""

from typing import Annotated, TypeAlias

from pydantic import Field

from droreg.formulations.convex.fit import ConvexFit
from droreg.formulations.linear.fit import LinearFit

AnyFit: TypeAlias = Annotated[LinearFit | ConvexFit, Field(discriminator="kind")]
