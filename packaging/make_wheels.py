"""make_wheels.py BUILD_FOLDER OUTPUT_FOLDER: run by `./dev wheel`, in environment.yml's Python.

The programs' wheel holds an ordinary installation, which pip unpacks into the environment's prefix.
So `fxlens` is the program itself, and has its worker beside it.
"""

import platform
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from bundle import bundle
from notices import installed_packages, write_notices

ROOT = Path(__file__).resolve().parents[1]


def run(*command: str | Path) -> str:
    return subprocess.check_output(command, cwd=ROOT, text=True)


def make_programs_wheel(build: Path, output: Path, glibc: str) -> Path:
    version = run(build / "bin/fxlens", "--version").split()[-1]
    tag = f"py3-none-manylinux_{glibc.replace('.', '_')}_{platform.machine()}"
    name = f"fxlens_programs-{version}"
    with tempfile.TemporaryDirectory() as folder:
        prefix, about = Path(folder, f"{name}.data/data"), Path(folder, f"{name}.dist-info")
        run("cmake", "--install", build, "--strip", "--prefix", prefix)
        write_notices(bundle(prefix), about / "licenses")
        (about / "METADATA").write_text(
            f"Metadata-Version: 2.1\nName: fxlens-programs\nVersion: {version}\n"
            "Summary: The window, commands and GPU worker of fxlens, a debugger for FX rewrites\n"
        )
        (about / "WHEEL").write_text(
            f"Wheel-Version: 1.0\nGenerator: fxlens\nRoot-Is-Purelib: false\nTag: {tag}\n"
        )
        run("wheel", "pack", folder, "--dest-dir", output)
    return output / f"{name}-{tag}.whl"


def audit(wheel: Path, glibc: str) -> None:
    said = " ".join(run("auditwheel", "show", wheel).split())
    found = re.search(r'following platform tag: "manylinux_2_(\d+)_', said)
    if not found or int(found[1]) > int(glibc.split(".")[1]):
        wheel.unlink()
        raise SystemExit(f"dev: the wheel needs more than glibc {glibc}. auditwheel says: {said}")


def main() -> None:
    build, output = (Path(each).resolve() for each in sys.argv[1:])
    glibc = installed_packages()["sysroot_linux-64"]["version"]
    shutil.rmtree(output, ignore_errors=True)
    run("hatchling", "build", "--target", "wheel", "--directory", output)
    audit(make_programs_wheel(build, output, glibc), glibc)
    print(f"dev: the wheels need glibc {glibc}. Install them with: pip install {output}/*.whl")


if __name__ == "__main__":
    main()
