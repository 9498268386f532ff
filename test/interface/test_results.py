"""`make results` rewrites only the outputs of docs/results.md, and the README agrees with them."""

import ast
import pkgutil
import re
import subprocess
from dataclasses import replace

import pytest
from builders import benchmark

RESULTS, PAGE = benchmark("results"), benchmark("results_page")
TEXT = PAGE["PAGE"].read_text()
MEASUREMENTS = PAGE["measurements"](TEXT)


def test_every_command_on_the_page_belongs_to_one_measurement():
    assert len({each.name for each in MEASUREMENTS}) == TEXT.count("```sh") > 20


def test_every_input_is_explained():
    explained = (PAGE["ROOT"] / "docs/developing.md").read_text()
    inputs = {name for each in MEASUREMENTS for name in each.inputs}
    assert "FRANKA" in inputs
    assert [name for name in inputs if f"`${name}`" not in explained] == []


def test_an_output_replaces_only_the_one_before_it():
    first, second, *others = MEASUREMENTS
    once = PAGE["with_output"](TEXT, second.name, "abc", "| 1 \\1 |")
    assert PAGE["measurements"](once) == [first, replace(second, digest="abc"), *others]
    assert PAGE["with_output"](once, second.name, "abc", "| 2 |") == once.replace("1 \\1", "2")


def test_other_commands_make_an_output_out_of_date():
    first = MEASUREMENTS[0]
    assert first.digest_now() == first.digest_now() != replace(first, commands="x").digest_now()


def test_only_a_script_prints_for_the_page_and_a_failure_gives_no_output(tmp_path):
    def run(commands):
        return RESULTS["run"](replace(MEASUREMENTS[0], commands=commands), tmp_path)

    assert run("echo noise\necho 7 > $OUT/n\npython -c \"print(open('$OUT/n').read())\"") == "7\n\n"
    with pytest.raises(subprocess.CalledProcessError):
        run("false\npython -c 'print(1)'")


def test_each_count_and_decimal_of_the_readme_is_on_the_page():
    readme = (PAGE["ROOT"] / "README.md").read_text().partition("## How well it works")[2]
    words = " ".join(readme.partition("## Documentation")[0].split())
    figures = re.findall(r"\d[\d,]* of \d[\d,]*\d|\d+\.\d+", words)
    page = " ".join(TEXT.replace("/", " of ").split())
    assert len(figures) > 10
    assert [each for each in figures if not re.search(rf"\b{re.escape(each)}\b", page)] == []


def test_every_name_that_a_benchmark_imports_from_the_package_exists():
    wanted = {
        f"{node.module}.{alias.name}"
        for path in (PAGE["ROOT"] / "benchmarks").glob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.ImportFrom) and node.module.startswith("labrobfail_supervisor")
        for alias in node.names
    }
    assert len(wanted) > 50
    for name in sorted(wanted):
        pkgutil.resolve_name(name)
