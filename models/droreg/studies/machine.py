"""What a run's times depend on besides its problem: the machine and the software."""

import platform
from functools import cache
from importlib import metadata

import psutil
from cpuinfo import get_cpu_info


@cache
def versions() -> str:
    packages = (f"{name} {metadata.version(name)}" for name in ("droreg", "pyomo", "numpy", "scipy"))
    return ", ".join([*packages, f"Python {platform.python_version()}"])


@cache
def machine() -> str:
    processor = get_cpu_info().get("brand_raw", platform.machine())
    memory = psutil.virtual_memory().total / 2**30
    return f"{processor}, {psutil.cpu_count()} logical cores, {memory:.0f} GiB, {platform.system()}"
