"""Run a benchmark: python scripts/benchmark.py [NAME] [OPTIONS]

NAME is a module in `benchmarks`. The default is `speed`, which times the estimators against their peers.
"""

import sys
from importlib import import_module
from pkgutil import iter_modules

import benchmarks

if __name__ == "__main__":
    names = [module.name for module in iter_modules(benchmarks.__path__)]
    arguments = sys.argv[1:]
    name = arguments.pop(0) if arguments and not arguments[0].startswith("-") else "speed"
    choices = f"The benchmarks are {', '.join(names)}."
    if name not in names:
        sys.exit(f"There is no benchmark {name!r}. {choices}")
    # Only this one is imported, since some measure the memory of a whole process.
    command = import_module(f"benchmarks.{name}").main
    command.epilog = choices
    command(arguments, prog_name=f"python scripts/benchmark.py {name}")
