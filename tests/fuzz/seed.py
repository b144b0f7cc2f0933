"""Writes the first inputs of a fuzzer, from the fixtures and samples: seed.py NAME FOLDER"""

import gzip
import hashlib
import html
import json
import pprint
import re
import struct
import subprocess
import sys
import zipfile
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def files(*patterns: str) -> Iterator[bytes]:
    for pattern in patterns:
        for path in sorted(ROOT.glob(pattern)):
            yield path.read_bytes()


def pieces(text: bytes, start: bytes) -> list[bytes]:
    """Short inputs run faster and mutate better."""
    return re.split(b"(?m)^(?=" + start + b")", text)


def pastes(clean: str) -> Iterator[str]:
    lines = clean.strip().splitlines()
    yield "\n".join(f"{at:3} web-{at % 2} 05:42:{at} | {row}" for at, row in enumerate(lines))
    yield "\n".join(row[at : at + 60] for row in lines for at in range(0, len(row), 60))
    yield "\n".join([*lines[:3], "...", "a.py:1: Warning", "  return f(x)", *lines[6:-1]])
    yield "\n".join(["```" + lines[4], "- " + lines[5], "+ " + lines[6] + "```"])
    yield "\n".join([*lines[:3], "backend_id: B", "lowered graph():", *lines[1:], lines[-1]])
    yield "\n".join(json.dumps({"text": row}) for row in lines)
    yield json.dumps({"text": [repr(clean), *clean.splitlines(keepends=True)]}, indent=1)
    yield html.escape(clean).replace("\n", "<br>").replace("_", "\\_")
    yield pprint.pformat(clean)


def text() -> Iterator[bytes]:
    for whole in files("tests/fixtures/**/*.txt", "resources/samples/*.txt"):
        yield from pieces(whole, b"class ")
    for whole in files(
        "tests/fixtures/formats/gate_code.txt", "tests/fixtures/formats/gate_graph.txt"
    ):
        yield from map(str.encode, pastes(whole.decode()))
    for packed in files("tests/fixtures/formats/*.log.gz"):
        lines = gzip.decompress(packed).splitlines(keepends=True)
        yield from (b"".join(lines[at : at + 40]) for at in range(0, len(lines), 20))


def container() -> Iterator[bytes]:
    yield from files("tests/fixtures/formats/*.dot", "tests/fixtures/formats/*.pt2")
    yield from map(gzip.compress, files("tests/fixtures/formats/gate_graph.txt"))
    for path in ROOT.glob("tests/fixtures/formats/*.pt2"):
        archive = zipfile.ZipFile(path)
        yield from (archive.read(name) for name in archive.namelist() if "/models/" in name)


def python() -> Iterator[bytes]:
    for whole in files("resources/patterns/examples.py", "resources/lessons/**/*.py"):
        yield whole
    yield from files(
        "tests/fixtures/patterns/joint_rule.txt", "tests/fixtures/patterns/grammar.txt"
    )
    generator = ROOT / "tests/core/tracer/generate_programs.py"
    for row in subprocess.check_output([sys.executable, generator, "1", "200"]).splitlines():
        yield row.split(b"\t")[0].replace("¶".encode(), b"\n")
    head = b"import torch\nimport torch.nn.functional as F\naten = torch.ops.aten\n"
    for whole in files("tests/fixtures/patterns/traced_functions.py"):
        for name, rest in re.findall(rb"(?m)^def (\w+)(.*\n(?: .*\n)+)", whole):
            inputs = b"[torch.empty(8, 8)] * %d" % (rest.split(b"\n")[0].count(b",") + 1)
            call = b"register_replacement(%s, %s, %s, fwd_only, PatternMatcherPass())\n"
            yield head + b"def " + name + rest + call % (name, name, inputs)
    for source in files("tests/core/rewrite/pattern/*.cpp", "tests/core/tracer/*.cpp"):
        yield from (head + raw for raw in re.findall(rb'(?s)R"\((.*?)\)"', source))
    yield b"lambda acc, bias=torch.randn(N, dtype=dtype): F.gelu(acc + bias).to(dtype)"
    yield b"def epilogue(acc):\n    a, b = acc.chunk(2, -1)\n    return a.relu() * b, a.amax(1)\n"


def line() -> Iterator[bytes]:
    for whole in files("tests/fixtures/meta/*.txt"):
        for annotation in set(re.findall(rb': "(.*?)"', whole)):
            yield annotation
            yield from re.findall(rb"Sym\((.*)\)", annotation)
        calls = dict(re.findall(rb"= (torch[\w.]*)(\(.*?\))(?:;|$)", whole, re.M))
        for callee, arguments in calls.items():
            yield callee + re.sub(rb"\b[a-z]\w*_\d+\b", b"x", arguments)
    for whole in files("resources/operators/schemas.txt"):
        yield from (row[row.find(b"(") :] for row in whole.splitlines()[::40])
    yield from (b"Max(1, (s0 + 2*s1)**2//4 % u0)", b"CeilToInt(IntTrueDiv(s0, 3))", b"s0=128, s1=4")
    yield from (b"pad_mm,fuse_attention:a=off,repeat", b'ssh \'a b\' "c\\""', b"op:/r.+u$/ shape:8")


def recording() -> Iterator[bytes]:
    for whole in files("tests/fixtures/**/*.fxlens", "resources/samples/*.fxlens"):
        for section in pieces(whole, rb'\{"type":"fxlens"'):
            yield section + b'{"type":"workspace","tools":{}}\n'
    for page in files("docs/format.md"):
        yield from re.findall(rb"(?s)```json\n(.*?)```", page)


def worker() -> Iterator[bytes]:
    for whole in files("tests/fixtures/workspaces/*.fxlens"):
        for record in map(json.loads, whole.splitlines()):
            yield from (json.dumps(each["report"]).encode() for each in record.get("profiles", []))
    yield b'{"protocol":1,"node":"mm","sizes":{"s0":8},"tune":true,"graph":"text"}'
    yield b'{"event":"failure","kind":"no_gpu","message":"none","doing":"stage","cuda":"source"}'
    header = b'{"__metadata__":{},"x":{"dtype":"F16","shape":[2,2],"data_offsets":[0,8]}}'
    yield struct.pack("<Q", len(header)) + header + bytes(8)


def lesson() -> Iterator[bytes]:
    yield from files("resources/lessons/**/*.md")


def main(name: str, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for seed in globals()[name.lower()]():
        (folder / hashlib.sha1(seed).hexdigest()).write_bytes(seed)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
