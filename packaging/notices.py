"""Collects what the licences of the bundled packages ask to have passed on."""

import json
import re
import shutil
from pathlib import Path
from typing import Any

from bundle import ENVIRONMENT

Package = dict[str, Any]

#: These leave no file of their own, as they are compiled into the programs.
_COMPILED_IN = {"cli11", "fmt", "nlohmann_json", "zlib"}
#: Packages whose licence another package of the same source has.
_LICENCE_WITH = {"libfreetype6": "freetype"}
_ASKS_FOR_SOURCE = re.compile("GPL|EPL|MPL")

_PREFACE = """\
The fxlens programs come with the packages below, as conda-forge built them. Each has a folder here
with its licence. Where that gives you a right to the source, recipe/ names the source's address and
checksum, and has the patches and scripts that it was built with. Qt's .spdx files give the notices
of the code that Qt itself includes.

The shared libraries are in lib/fxlens, where you may replace them with builds of your own. Only the
paths that they search and the names of the C++ runtime were changed, by packaging/bundle.py in the
source of fxlens.

This software is based in part on the work of the FreeType Team (freetype.org) and of the
Independent JPEG Group.

"""


def _info(package: Package) -> Path:
    return Path(package["extracted_package_dir"], "info")


def installed_packages() -> dict[str, Package]:
    records = (json.loads(file.read_text()) for file in ENVIRONMENT.glob("conda-meta/*.json"))
    return {record["name"]: record for record in records}


def write_notices(bundled: list[Path], folder: Path) -> None:
    packages = installed_packages()
    owners = {ENVIRONMENT / file: name for name, each in packages.items() for file in each["files"]}
    lines = []
    for name in sorted({owners[file] for file in bundled} | _COMPILED_IN):
        package, own = packages[name], folder / name
        texts = _info(packages[_LICENCE_WITH.get(name, name)]) / "licenses"
        if "GCC-exception" in package["license"]:
            texts = ENVIRONMENT / "share/licenses/gcc"
        if not texts.is_dir():
            raise SystemExit(f"dev: the licence of {name} is not in {texts}")
        shutil.copytree(texts, own)
        if _ASKS_FOR_SOURCE.search(package["license"]):
            shutil.copytree(_info(package) / "recipe", own / "recipe")
        lines.append(f"{name} {package['version']} ({package['build']}): {package['license']}\n")
    for module in ("qtbase", "qtsvg"):
        (materials,) = ENVIRONMENT.glob(f"lib/qt6/sbom/{module}-*.spdx")
        shutil.copy(materials, folder / "qt6-main")
    # The LGPL 3 and GCC's exception only add to this text, and their packages leave it out.
    shutil.copy(_info(packages["patchelf"]) / "licenses/COPYING", folder / "GPL-3.0.txt")
    (folder / "NOTICE").write_text(_PREFACE + "".join(lines))
