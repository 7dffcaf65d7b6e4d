"""How a model declares rows that are generated on demand. No regression and no solver code."""

from droreg.lazy.batches import Affine, Batch, Deviations, Norms, Rows
from droreg.lazy.component import Lazy
from droreg.lazy.family import Family
from droreg.lazy.norm_bounds import NormBounds, norm_bound

__all__ = ["Affine", "Batch", "Deviations", "Family", "Lazy", "NormBounds", "Norms", "Rows", "norm_bound"]
