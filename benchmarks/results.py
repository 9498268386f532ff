"""Runs the commands of docs/results.md, and puts their output on that page.

make results ARGS="[NAME ...] [--list] [--again] [--work FOLDER]"

It runs each measurement whose code or commands have changed, so the same command resumes.
"""

import argparse
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from results_page import PAGE, ROOT, Measurement, code_digest, git, measurements, with_output

# Only what a benchmark script prints is for the page.
PRELUDE = 'set -e\npython() { command python "$@" >> "$PRINTED"; }\n'


def run(measurement: Measurement, out: Path) -> str:
    """Return the output, or raise CalledProcessError. A server that it starts ends with it."""
    printed, log = (out / f"{measurement.name}.{suffix}" for suffix in ("md", "log"))
    printed.write_text("")
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "PYTHONPATH": str(ROOT / "test"),
        "OPENBLAS_NUM_THREADS": "1",
        "OUT": str(out),
        "PRINTED": str(printed),
    }
    command = ["bash", "-c", PRELUDE + measurement.commands]
    with log.open("w") as file:
        shell = subprocess.Popen(
            command, cwd=ROOT, env=environment, stdout=file, stderr=file, start_new_session=True
        )
    try:
        if shell.wait():
            raise subprocess.CalledProcessError(shell.returncode, command, f"see {log}")
    finally:
        with suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGTERM)
    return printed.read_text()


def measure(measurement: Measurement, work: Path) -> str:
    """Bring its output up to date, and return why that could not be done, or nothing."""
    if missing := sorted(measurement.inputs - os.environ.keys()):
        return f"set {' and '.join(missing)}, as the page says"
    if git("status", "--porcelain", "labrobfail_supervisor", "config"):
        return "commit the code first, as the page names the commit"
    digest, commit = measurement.digest_now(), git("rev-parse", "--short=7", "HEAD")
    (out := work.resolve() / code_digest()).mkdir(parents=True, exist_ok=True)
    try:
        output = f"{run(measurement, out).strip()}\n\n*Measured at commit {commit}.*"
    except subprocess.CalledProcessError as error:
        return f"it failed; {error.output}"
    PAGE.write_text(with_output(PAGE.read_text(), measurement.name, digest, output))
    return ""


def main() -> int:
    listed = {each.name: each for each in measurements(PAGE.read_text())}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="By default, all.")
    parser.add_argument("--list", action="store_true", help="Only say which are out of date.")
    parser.add_argument("--again", action="store_true", help="Also those that are up to date.")
    parser.add_argument("--work", type=Path, default=ROOT / "out/results", help="Holds each $OUT.")
    given = parser.parse_args()
    if unknown := set(given.names) - listed.keys():
        parser.error(f"there is no {', '.join(sorted(unknown))}; there are {', '.join(listed)}")
    chosen = [listed[name] for name in given.names or listed]
    due = [each for each in chosen if given.again or each.digest != each.digest_now()]
    print(f"{len(due)} of {len(chosen)} are due, for about {sum(e.minutes for e in due)} minutes.")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    left = len(due)
    for each in due:
        print(f"{each.name}, about {each.minutes} minutes", *sorted(each.inputs), flush=True)
        if not given.list:
            began_s, trouble = time.monotonic(), measure(each, given.work)
            print(f"  {trouble or f'done in {(time.monotonic() - began_s) / 60:.0f} minutes'}")
            left -= not trouble
    return int(left > 0)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit("Interrupted. The same command goes on from here.")
