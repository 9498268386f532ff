"""Lets pip build the ROS messages, by running the same CMake project that colcon does."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

NAME = "labrobfail_supervisor"
# pip looks at requires-python only after the dependencies, whose errors do not name the cause.
if sys.version_info < (3, 11):  # noqa: UP036
    sys.exit(
        f"{NAME} needs Python 3.11 or later, and {sys.executable} is {sys.version.split()[0]}."
    )
# A wheel cannot know where it will be installed, and pip rewrites no interpreter line under lib/.
# So each program looks for Python in its own prefix first, and runs without its venv on PATH.
NODE_PYTHON = """/usr/bin/env -S sh -c 'PATH="${0%/*}/../../bin:$PATH" exec python3 "$0" "$@"'"""


class BuildInterfaces(build_ext):
    def run(self) -> None:
        import ament_package

        ros = Path(ament_package.__file__).parents[4]
        # CMake's cache names the build environment, which is a new one each time.
        work = Path(self.build_temp).resolve()
        shutil.rmtree(work, ignore_errors=True)
        staged = work / "staged"
        definitions = {
            "BUILD_TESTING": "OFF",
            "CMAKE_PREFIX_PATH": f"{ros};{ros}/lib64/cmake",
            "CMAKE_INSTALL_PREFIX": staged,
            "Python3_EXECUTABLE": sys.executable,
            "NODE_PYTHON": NODE_PYTHON,
        }
        flags = [f"-D{key}={value}" for key, value in definitions.items()]
        environment = dict(os.environ, AMENT_PREFIX_PATH=str(ros))
        subprocess.check_call(["cmake", "-S.", f"-B{work}", "-GNinja", *flags], env=environment)
        subprocess.check_call(["cmake", "--build", work, "-t", "install"], env=environment)

        site = next(staged.glob("lib/python3*/site-packages"))
        shutil.copytree(site / NAME, Path(self.build_lib, NAME), dirs_exist_ok=True)
        shutil.rmtree(site.parent)
        self.distribution.data_files += [
            (str(path.parent.relative_to(staged)), [str(path)])
            for path in staged.rglob("*")
            if path.is_file()
        ]


setup(
    # An extension with no sources makes setuptools run the step above and tag the wheel as native.
    ext_modules=[Extension(f"{NAME}._interfaces", [])],
    cmdclass={"build_ext": BuildInterfaces},
    data_files=[(f"share/{NAME}", ["package.xml"])],
)
