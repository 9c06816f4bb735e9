"""Runs in the program. Steps and exceptions pass over libraries, but breakpoints, pauses and stacks do not."""
import os
import re
import sys
import threading

import pydevd_file_utils
from _pydevd_bundle.pydevd_constants import get_global_debugger
from _pydevd_bundle.pydevd_process_net_command_json import PyDevJsonCommandProcessor

# What starts the program, and code that has no file, such as ours.
NEVER_SHOWN = re.compile(r"^<|[\\/](<[^\\/]*|runpy\.py)$|[\\/]debugpy[\\/]")

with_breakpoints = set()
listing = threading.local()
is_stopping = False


def key_of(path):
    return os.path.normcase(os.path.realpath(path))


def is_filtered(original, py_db, frame, path, *rest):
    is_wanted = is_stopping or getattr(listing, "active", False) or (with_breakpoints and key_of(path) in with_breakpoints)
    return not (is_wanted and not NEVER_SHOWN.search(path)) and original(py_db, frame, path, *rest)


def forget_filtering(py_db):
    for name in ("_clear_caches", "_clear_skip_caches"):
        getattr(py_db, name, lambda: None)()


def stop_anywhere(wanted):
    """A thread that computes in a library would otherwise not notice that it is to stop."""
    global is_stopping
    if is_stopping != wanted:
        is_stopping = wanted
        forget_filtering(get_global_debugger())
        if wanted:
            get_global_debugger().on_breakpoints_changed()


def stack_message(original, *arguments, **options):
    listing.active = True
    try:
        return original(*arguments, **options)
    finally:
        listing.active = False


def set_breakpoints(original, processor, py_db, request):
    source = request.arguments.source
    # As in json/encoder.py.
    if not os.path.isabs(source.path):
        places = (os.path.join(folder, source.path) for folder in sys.path if isinstance(folder, str))
        source.path = next(map(os.path.abspath, filter(os.path.isfile, places)), source.path)
    key = key_of(pydevd_file_utils.map_file_to_server(source.path))
    if request.arguments.breakpoints:
        with_breakpoints.add(key)
    else:
        with_breakpoints.discard(key)
    forget_filtering(py_db)
    return original(processor, py_db, request)


def install(wrap):
    py_db = get_global_debugger()
    wrap(type(py_db), "apply_files_filter", is_filtered)
    wrap(type(py_db.cmd_factory), "make_get_thread_stack_message", stack_message)
    wrap(PyDevJsonCommandProcessor, "on_setbreakpoints_request", set_breakpoints)
