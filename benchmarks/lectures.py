"""Time each lecture alone, from a clean kernel.

Run `python -m benchmarks.lectures`, or add the numbers of some lectures. It uses your own compile
cache, which is warm once the lectures have been run.
"""

import os
import tempfile
from pathlib import Path

import click

from benchmarks.report import print_table
from tests.lectures import LECTURES, execute


def row(lecture: Path, cold: bool) -> list[str]:
    with tempfile.TemporaryDirectory() as cache:
        if cold:
            os.environ["PYTENSOR_FLAGS"] = f"base_compiledir={cache}"
        return [lecture.stem, f"{execute(lecture)[1]:.0f}"]


@click.command()
@click.argument("numbers", nargs=-1)
@click.option("--cold", is_flag=True, help="Give each lecture an empty compile cache.")
def main(numbers: tuple[str, ...], cold: bool) -> None:
    chosen = [path for path in LECTURES if path.stem.startswith(numbers or "")]
    print_table(["Lecture", "Seconds"], (row(path, cold) for path in chosen))


if __name__ == "__main__":
    main()
