"""Records fusion_run.py with the installed PyTorch, as the start page's sample recording."""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
_OF_THE_MACHINE = ("pid", "started")


def record(output: Path, script: Path, *arguments: str, flags: tuple[str, ...] = ()) -> None:
    """Leaves out the paths and times of the machine that ran it."""
    with tempfile.TemporaryDirectory() as folder:
        raw = Path(folder) / "raw.fxlens"
        recorder = [sys.executable, str(HERE.parents[1] / "app/python/fxlens"), "record", *flags]
        command = [sys.executable, str(script), *arguments]
        subprocess.run([*recorder, "-o", str(raw), "--", *command], check=False)
        text = raw.read_text().replace(sys.executable, "python")
    text = re.sub(r'(?<=[ "])/[^ "]*/(torch/[^ "]+\.py)', r"\1", text)
    text = re.sub(r'(?<=[ "])/[^ "]*/(?=[^ "/]+\.py)', "", text)
    with output.open("w") as file:
        for line in text.splitlines():
            kept = {k: v for k, v in json.loads(line).items() if k not in _OF_THE_MACHINE}
            print(json.dumps(kept, separators=(",", ":"), ensure_ascii=False), file=file)


if __name__ == "__main__":
    record(HERE / "fusion_run.fxlens", HERE / "fusion_run.py")
