"""Time sklearn_xai beside its peers in one run, on one thread unless stated."""

import argparse
import io
import logging
import os
import platform
import warnings
from contextlib import redirect_stderr, redirect_stdout
from importlib.metadata import version

import pandas as pd
from threadpoolctl import threadpool_limits

from . import calls, curves, local, others, sampling, scale, trees

SECTIONS = {
    "sampled": sampling.sampled,
    "long": sampling.long_background,
    "baseline": sampling.one_baseline,
    "exact": sampling.exact,
    "pipeline": sampling.pipeline,
    "trees": trees.exact,
    "link": trees.link,
    "linear": others.linear,
    "slow": others.slow,
    "plots": others.plots,
    "curves": curves.partial_dependence,
    "lime": local.lime,
    "search": local.search,
    "overhead": scale.overhead,
    "serving": scale.serving,
    "workers": scale.workers,
    "memory": scale.memory,
    "calls": calls.every_call,
}
PACKAGES = (
    "scikit-learn numpy numba lightgbm shap shapiq lightshap woodelf-explainer lime"
)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", choices=SECTIONS, help="default: all")
    print(f"Python {platform.python_version()}, {os.cpu_count()} cores")
    print(", ".join(f"{name} {version(name)}" for name in PACKAGES.split()))
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    for name in parser.parse_args().sections or SECTIONS:
        chatter = io.StringIO()
        with threadpool_limits(1), redirect_stdout(chatter), redirect_stderr(chatter):
            table = pd.DataFrame(SECTIONS[name]())
        print(f"\n{name}: {SECTIONS[name].__doc__}")
        print(table.to_string(index=False, na_rep="", float_format=short), flush=True)


def short(number):
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"


if __name__ == "__main__":
    main()
