"""The `tare-plot` command."""

import argparse
import os
import sys

from .. import __version__
from .._errors import FileError, TareError
from .._files import blaming, open_source
from .._text import printable
from . import FORMATS, KINDS, options


def _parse() -> argparse.Namespace:
    parser = options.parser(__version__)
    args = parser.parse_intermixed_args()
    if args.output.suffix.lower() not in FORMATS:
        parser.error(f'"{printable(str(args.output))}" must end in one of {", ".join(FORMATS)}')
    if args.slowest is not None and args.slowest < 1:
        parser.error("--slowest must be at least 1")
    peaks = args.peak_flops, args.peak_bandwidth
    if not all(peaks) and (any(peaks) or "roofline" in (args.kind or [])):
        parser.error("a roofline needs --peak-flops in GFLOP/s and --peak-bandwidth in GB/s")
    if any(len(dict(given)) < len(given) for given in peaks):
        parser.error("give each of several peaks its own name, as in --peak-flops scalar=80")
    return args


def _say(message: object) -> None:
    print("tare-plot:", "\n".join(map(printable, str(message).split("\n"))), file=sys.stderr)


def _plot(args: argparse.Namespace) -> None:
    from .pictures import NothingToDrawError, offered, save  # slow to load, and may be missing

    sources = [open_source(file) for file in args.files]
    for source in sources:
        if source.kind == "functions":
            raise FileError(f'"{source.path}" has no stacks. Give the recording itself.')
        if args.output.exists() and args.output.samefile(source):
            raise FileError(f'"{source.path}" is an input. Choose another output with -o.')
    peaks = dict(args.peak_flops), dict(args.peak_bandwidth)
    runs = args.run or ["latest"]
    offers = list(offered(sources, args.event, args.by, runs, args.slowest, peaks))
    for kind in args.kind or []:
        if all(kind != offer[0] for offer in offers):
            raise FileError(f'none of the files gives "{kind}", which is {KINDS[kind]}.')

    pictures, refusals = [], []
    drawn: set[str] = set()
    for kind, files, draw in offers:
        if args.kind and kind not in args.kind:
            continue
        try:
            with blaming(*files):
                pictures.append(draw())
            drawn.update(file.path for file in files)
        except NothingToDrawError as error:
            names = " and ".join(f'"{file.path}"' for file in files)
            refusals.append((files[0].path, f"cannot draw {kind} from {names}: {error}"))
    # A recording need not have both samples and requests, unless both were asked for.
    asked = args.kind or all(peaks)
    if faults := [text for path, text in refusals if asked or path not in drawn]:
        raise FileError("\n".join(faults))

    with blaming(*sources):
        written = save(pictures, args.output)
    for note in dict.fromkeys(note for picture in pictures for note in picture.notes):
        _say(note)
    try:
        print(*(printable(str(name)) for name in written), sep="\n", flush=True)
    except BrokenPipeError:  # the files are written, and Python would complain again at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def main() -> int:
    args = _parse()
    try:
        _plot(args)
    except (TareError, OSError) as error:
        _say(error)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
