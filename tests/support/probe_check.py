"""A program for Python 3.9 to 3.11 that checks probed code against the original.

probe_check.py GUEST_FOLDER run FILE        the same result, traceback and lines for each case
probe_check.py GUEST_FOLDER read MODULE...  the same instructions, positions and handlers
"""

import dis
import importlib.util
import sys
import traceback
from pathlib import Path
from types import CodeType

sys.path.insert(0, sys.argv[1])
from recording.bytecode import Hits, with_probes


def compiled(path):
    return compile(Path(path).read_bytes(), path, "exec")


def probed(code, hits):
    constants = [probed(it, hits) if isinstance(it, CodeType) else it for it in code.co_consts]
    return with_probes(code, constants, hits)


def cases_of(code):
    names = {}
    exec(code, names)
    return [case for name, case in names.items() if name.startswith("case_")]


def outcome(case, argument):
    try:
        return case(argument)
    except Exception as error:
        return traceback.format_exception(type(error), error, error.__traceback__)


def run(path):
    hits, lines = Hits(), set()

    def on_event(frame, event, argument):
        if event == "line" and frame.f_code.co_filename == path:
            lines.add(frame.f_lineno)
        return on_event

    code = compiled(path)
    originals, copies = cases_of(code), cases_of(probed(code, hits))
    for index, original in enumerate(originals):
        for argument in [0, 1, 2, 3] * 4:  # often enough for 3.11 to specialise the code
            lines.clear()
            hits.clear()
            sys.settrace(on_event)
            expected = outcome(original, argument)
            sys.settrace(None)
            assert outcome(copies[index], argument) == expected, (original, argument)
            # 3.9 gives a handler whichever line precedes it, and does not always report that.
            assert len(hits - lines) <= (sys.version_info < (3, 10)), (original, argument)
            assert hits >= lines, (original, argument)
    return len(originals)


def listing(code):
    """Without probes and extended arguments, and with places counted in instructions."""
    kept, places, skip, line = [], {}, 0, None
    starts = dict(dis.findlinestarts(code))
    for it in dis.get_instructions(code):
        places[it.offset], line = len(kept), starts.get(it.offset, line)
        skip = 4 if isinstance(it.argval, Hits) else skip
        if it.opname != "EXTENDED_ARG":
            if not skip:
                kept.append((it, getattr(it, "positions", line)))
            skip = max(skip - 1, 0)
    places[len(code.co_code)] = len(kept)
    jumps = {*dis.hasjabs, *dis.hasjrel}
    handlers = getattr(dis.Bytecode(code), "exception_entries", ())
    return (
        [(it.opname, places[it.argval] if it.opcode in jumps else it.arg, at) for it, at in kept],
        [(places[it.start], places[it.end], places[it.target], *it[3:]) for it in handlers],
    )


def compare(original, copy):
    assert listing(copy) == listing(original), original
    nested = [index for index, it in enumerate(original.co_consts) if isinstance(it, CodeType)]
    return 1 + sum(compare(original.co_consts[it], copy.co_consts[it]) for it in nested)


def read(*modules):
    paths = [it if it.endswith(".py") else importlib.util.find_spec(it).origin for it in modules]
    return sum(compare(code, probed(code, Hits())) for code in map(compiled, paths))


print({"run": run, "read": read}[sys.argv[2]](*sys.argv[3:]))
