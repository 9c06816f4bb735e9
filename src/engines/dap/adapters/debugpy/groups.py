"""Runs in the program. An exception group's own text and stack say nothing of what went wrong."""
import os
import threading
import traceback

from _pydevd_bundle import pydevd_frame_utils
from _pydevd_bundle.pydevd_constants import get_current_thread_id, get_global_debugger

MAX_LEAVES = 10
MAX_TEXT = 300


def leaves_of(error):
    """By name, as the backport for older versions has a class of its own."""
    if not any(kind.__name__ == "BaseExceptionGroup" for kind in type(error).__mro__):
        return []
    return [leaf for inner in error.exceptions for leaf in leaves_of(inner) or [inner]]


def with_first_leaf(original, *arguments, **options):
    listed = original(*arguments, **options)
    for leaf in leaves_of(listed.exc_desc)[:1]:
        for frame, line in traceback.walk_tb(leaf.__traceback__):
            if frame not in listed._frames:
                listed._frames.insert(0, frame)
                listed.frame_id_to_lineno[id(frame)] = line
    return listed


def described(leaf):
    text = "".join(traceback.format_exception_only(type(leaf), leaf)).strip()[:MAX_TEXT]
    for frame, line in list(traceback.walk_tb(leaf.__traceback__))[-1:]:
        text += " in %s %s:%d" % (frame.f_code.co_name, os.path.basename(frame.f_code.co_filename), line)
    return text


def members():
    """Of the exception at which this thread has stopped."""
    listed = get_global_debugger().suspended_frames_manager.get_frames_list(get_current_thread_id(threading.current_thread()))
    leaves = leaves_of(listed and listed.exc_desc)
    more = ["%d more" % (len(leaves) - MAX_LEAVES)] * (len(leaves) > MAX_LEAVES)
    return [described(leaf) for leaf in leaves[:MAX_LEAVES]] + more


def install(wrap):
    wrap(pydevd_frame_utils, "create_frames_list_from_traceback", with_first_leaf)
