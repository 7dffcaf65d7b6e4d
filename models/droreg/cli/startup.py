"""Import the heavy libraries, which takes most of a small command's time."""

import gc
import sys
from importlib import import_module
from types import ModuleType

from droreg._util.memory import collector_paused

# Pyomo imports these with SciPy, so that `scipy.stats` is sure to exist. SciPy now loads each on first use.
_NOT_NEEDED = ("scipy.stats", "scipy.integrate", "scipy.spatial")


@collector_paused()
def import_libraries() -> None:
    if "pyomo" in sys.modules:
        return
    import_module("drodata")
    skipped = {name: ModuleType(name) for name in _NOT_NEEDED if name not in sys.modules}
    sys.modules.update(skipped)
    try:
        import_module("pyomo.core")
    finally:
        for name in skipped:
            del sys.modules[name]
    gc.freeze()  # The collector would scan these modules again and again, and once more at the exit.
