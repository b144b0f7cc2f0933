"""Grades each student's file of rules and prints CSV, for docs/walkthroughs/teaching.md."""

import argparse
import csv
import json
import subprocess
import sys
from pathlib import Path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("course", help="a lesson's folder, or a folder of lessons")
    parser.add_argument("exercise", help="its number in `fxlens lessons COURSE`, such as 1.1")
    parser.add_argument("answers", nargs="+", type=Path, help="one file for each student")
    options = parser.parse_args()

    command = ["fxlens", "lessons", options.course, "--exercise", options.exercise, "--json"]
    table = csv.writer(sys.stdout, lineterminator="\n")
    table.writerow(["student", "result", "finding"])
    for answer in options.answers:
        done = subprocess.run([*command, "--answer", answer], capture_output=True, text=True)
        if done.returncode not in (0, 1):
            table.writerow([answer.stem, "not graded", done.stderr.strip()])
            continue
        grade = json.loads(done.stdout)
        finding = grade["findings"][0]["message"].splitlines()[0]
        table.writerow([answer.stem, "right" if grade["right"] else "wrong", finding])


if __name__ == "__main__":
    main()
