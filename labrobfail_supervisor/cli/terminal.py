"""What the commands print: results on standard output, all else on standard error."""

import json
from typing import Annotated

import typer
from rich.console import Console

JsonFlag = Annotated[bool, typer.Option("--json", help="Print only JSON on standard output.")]

results = Console(highlight=False, markup=False, soft_wrap=True)
messages = Console(stderr=True, highlight=False, markup=False, soft_wrap=True)


def print_json(value: object) -> None:
    print(json.dumps(value, allow_nan=False), flush=True)
