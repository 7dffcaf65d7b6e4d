"""How a model declares rows that are generated on demand. No regression and no solver code."""

from droreg.lazy.batch import Batch, Rows
from droreg.lazy.component import Lazy
from droreg.lazy.family import Family
from droreg.lazy.norms.bounds import norm_bound

__all__ = ["Batch", "Family", "Lazy", "Rows", "norm_bound"]
