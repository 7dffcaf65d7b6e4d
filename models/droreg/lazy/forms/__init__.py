"""The forms that a norm bound can be given: cuts, a polyhedral lifting, or a true cone."""

from droreg.lazy.batches import Norms
from droreg.lazy.forms.conic import Conic
from droreg.lazy.forms.form import Form
from droreg.lazy.forms.lifted import Lifted
from droreg.lazy.forms.polyhedral import Polyhedron

__all__ = ["Form", "Polyhedron", "form_of"]


def form_of(norms: Norms, cone: str, first_free_column: int, accuracy: float) -> Form:
    """Return the form that the `cone` option names. A norm that is not curved has only one."""
    if not norms.is_curved or cone == "cuts":
        return Polyhedron(norms, first_free_column)
    if cone == "native":
        return Conic(norms, first_free_column)
    return Lifted(norms, first_free_column, accuracy)
