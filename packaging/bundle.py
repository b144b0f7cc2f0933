"""Gives installed programs their own copies of what they load from the conda-forge environment."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

ENVIRONMENT = Path(sys.prefix)

_QT_PLUGINS = [
    "iconengines/libqsvgicon.so",
    "imageformats/libqjpeg.so",  # for the pictures in a teacher's lessons
    "imageformats/libqsvg.so",
    "platforminputcontexts/libcomposeplatforminputcontextplugin.so",
    "platforminputcontexts/libibusplatforminputcontextplugin.so",
    "platforms/libqoffscreen.so",
    "platforms/libqwayland.so",
    "platforms/libqxcb.so",
    "wayland-decoration-client/libbradient.so",
    "wayland-shell-integration/libxdg-shell.so",
]
_FONTS = [
    f"DejaVu{family}{style}.ttf"
    for family in ("Sans", "SansMono")
    for style in ("", "-Bold", "-Oblique")
]
_GLIBC = re.compile(r"lib(c|dl|m|pthread|resolv|rt)\.so\.\d|ld-linux.*")
#: The C++ runtime is newer than the system's, and gets names of its own. A library that the user
#: preloads then keeps the system's, and auditwheel does not take ours for a demand on the system.
_PRIVATE_NAMES = {
    "libstdc++.so.6": "libstdc++-fxlens.so.6",
    "libgcc_s.so.1": "libgcc_s-fxlens.so.1",
}
_RUNTIME_VERSION = re.compile(rb"\0(GLIBCXX|CXXABI|GCC)_(?=\d)")


def _patchelf(*arguments: str | Path) -> list[str]:
    return subprocess.check_output(["patchelf", *arguments], text=True).split()


def _needs(file: Path) -> list[str]:
    return [name for name in _patchelf("--print-needed", file) if not _GLIBC.fullmatch(name)]


def _on_the_system(text: re.Match[bytes]) -> bytes:
    """Turns the environment's paths in a C string into the system's, and keeps its length."""
    own = os.fsencode(ENVIRONMENT)
    moved = text[0].replace(own + b"/etc", b"/etc").replace(own + b"/var", b"/var")
    return moved.replace(own, b"/usr").ljust(len(text[0]), b"\0")


def _relocate(file: Path, libraries: Path) -> None:
    needs = _needs(file)
    if file.name in _PRIVATE_NAMES.values():  # the others come stripped
        subprocess.run([*ENVIRONMENT.glob("bin/*-conda-linux-gnu-strip"), file], check=True)
    _patchelf("--remove-rpath", file)
    for name, private in _PRIVATE_NAMES.items():
        if file.name == private:
            _patchelf("--set-soname", private, file)
        if name in needs:
            _patchelf("--replace-needed", name, private, file)
    if needs:
        # Unlike a RUNPATH, an RPATH comes before the LD_LIBRARY_PATH that clusters set.
        folder = os.path.relpath(libraries, file.parent)
        _patchelf("--force-rpath", "--set-rpath", f"$ORIGIN/{folder}", file)
    data = _RUNTIME_VERSION.sub(lambda version: version[0].lower(), file.read_bytes())
    file.write_bytes(re.sub(re.escape(os.fsencode(ENVIRONMENT)) + rb"[^\0]*", _on_the_system, data))


def bundle(prefix: Path) -> list[Path]:
    """Fills `prefix`/lib/fxlens for the programs in `prefix`/bin. Returns the files taken."""
    folder, libraries = prefix / "lib/fxlens", ENVIRONMENT / "lib"
    sources = []

    def take(source: Path, name: str) -> Path:
        copy = folder / name
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, copy)
        sources.append(source.resolve())
        return copy

    for name in _FONTS:
        take(ENVIRONMENT / "fonts" / name, f"fonts/{name}")
    shutil.copy(Path(__file__).with_name("fonts.conf"), folder / "fonts")

    binaries = sorted((prefix / "bin").iterdir())
    binaries += [take(libraries / "qt6/plugins" / name, f"plugins/{name}") for name in _QT_PLUGINS]
    # Graphviz looks for its plugins beside its library, in a list that `dot -c` writes.
    (dot,) = libraries.glob("graphviz/libgvplugin_dot_layout.so.?")
    binaries.append(take(dot, f"graphviz/{dot.name}"))
    listing = {"GVBINDIR": str(folder / "graphviz"), "LD_LIBRARY_PATH": str(libraries)}
    subprocess.run([ENVIRONMENT / "bin/dot", "-c"], env=listing, check=True)

    for binary in binaries:
        for name in _needs(binary):
            if not (folder / (own := _PRIVATE_NAMES.get(name, name))).exists():
                binaries.append(take(libraries / name, own))
        _relocate(binary, folder)
    return sources
