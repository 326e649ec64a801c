#!/usr/bin/env python3
"""The cost of each thing that a user does, through each interface, at a usual size and ten times that. See README.md."""

from __future__ import annotations

import argparse
import importlib
from pathlib import Path

from bench import WORKLOADS, cell, serving

INTERFACES = sorted(file.stem for file in (Path(__file__).parent / "interfaces").glob("[!_]*.py"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("plugins", nargs="+", type=Path, help="Netdata plugins; ratios are to the first")
    parser.add_argument("--only", action="append", choices=INTERFACES)
    parser.add_argument("--scale", action="append", type=int, help="1 and 10 by default; may be repeated")
    options = parser.parse_args()

    with serving(WORKLOADS["nginx"], 0) as target:
        for interface in options.only or INTERFACES:
            steps = importlib.import_module(f"interfaces.{interface}").steps
            for scale in options.scale or [1, 10]:
                runs = [dict(steps(path.resolve(), target, scale)) for path in options.plugins]
                for step, first in runs[0].items():
                    print(f"{interface}: {step}, at {scale}x")
                    for path, run in zip(options.plugins, runs):
                        if figures := run.get(step):
                            cells = (cell(key, figures, first) for key in figures)
                            print(f"  {path.name:14}", *cells, sep="  ", flush=True)


if __name__ == "__main__":
    main()
