"""The command line: `python -m fxlens record` and `python -m fxlens serve`."""

import argparse
import json
import os
import sys


def main() -> int:
    from fxlens import __version__
    from fxlens._launch import _launcher
    from fxlens._record._options import RecordOptions
    from fxlens._serve import _server

    parser = argparse.ArgumentParser(prog="python -m fxlens")
    parser.add_argument("--version", action="version", version=f"fxlens {__version__}")
    verbs = parser.add_subparsers(dest="verb", required=True)
    record = verbs.add_parser(
        "record",
        help="run a command, and record what torch.compile does to its graphs",
        usage="python -m fxlens record -o OUT [OPTIONS] -- COMMAND...",
    )
    record.add_argument("-o", "--output", metavar="OUT", required=True, help="the file to write")
    record.add_argument(
        "--use-caches",
        action="store_true",
        help="let PyTorch take graphs from its caches; a hit runs no passes",
    )
    for flag, text in {
        "--check": "run each stage on the run's own tensors, and record the verdicts",
        "--check-tracing": "check Dynamo's tracing too, which calls your function again",
        "--reproducer-data": "check, and let a fault's reproducer hold the run's tensors",
        "--profile": "time the kernels that Inductor made",
    }.items():
        record.add_argument(flag, action="store_true", help=text)
    record.add_argument(
        "--skip",
        action="append",
        metavar="RULE[:N]",
        help="leave out a rule's firings or a pass's runs, or the Nth from 1; may be repeated",
    )
    # How the fxlens program hands over all of RecordOptions.
    record.add_argument("--options", type=json.loads, default={}, help=argparse.SUPPRESS)
    record.add_argument("command", nargs=argparse.REMAINDER, help="such as: python train.py")
    verbs.add_parser("serve", help="run passes for the fxlens window, over standard input")
    options = parser.parse_args()
    if options.verb == "serve":
        return _server.serve()
    command = options.command[1:] if options.command[:1] == ["--"] else options.command
    if not command:
        record.error("give a command to run, as in: -- python train.py")
    try:
        chosen = RecordOptions.among({**vars(options), **options.options})
    except ValueError as error:
        print(f"fxlens: {error}", file=sys.stderr)
        return 2
    return _launcher.record_in_foreground(command, options.output, chosen)


if __name__ == "__main__":
    if not __package__:  # run as `python FOLDER/fxlens`
        sys.path[0] = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    sys.exit(main())
