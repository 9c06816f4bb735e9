"""Runs in the program. Makes blocked threads readable, and evaluations interruptible.

The debugger knows a thread's frames only once that thread has run into its trace function, which one that waits for a
lock or for input does not. Such a thread is "borrowed": its frames are registered for it, and another thread answers
what is asked about them, until it wakes or the program is resumed.
"""
import ctypes
import os
import sys
import threading
import time
import types

from _pydevd_bundle import pydevd_frame_utils
from _pydevd_bundle._debug_adapter import pydevd_base_schema
from _pydevd_bundle.pydevd_api import PyDevdAPI
from _pydevd_bundle.pydevd_comm_constants import CMD_RETURN, CMD_THREAD_SUSPEND
from _pydevd_bundle.pydevd_constants import get_current_thread_id, get_global_debugger, get_thread_id
from _pydevd_bundle.pydevd_net_command import NetCommand
from _pydevd_bundle.pydevd_process_net_command_json import PyDevJsonCommandProcessor
from _pydevd_bundle.pydevd_thread_lifecycle import pydevd_find_thread_by_id, resume_threads
from _pydevd_bundle.pydevd_utils import get_non_pydevd_threads

# A thread that has not stopped after this many seconds is taken to be blocked.
PAUSE_WAIT = 0.15
STACK_WAIT = 0.05


class Stop:
    """What lasts from one resumption to the next."""

    def __init__(self):
        self.trackers = {}
        self.announced = None
        self.first_asked = None


def reset():
    """A forked child inherits its parent's state."""
    global lock, stop, evaluating
    lock, stop, evaluating = threading.RLock(), Stop(), {}


def borrow(py_db, thread_id, frame):
    with lock:
        if frame is None or py_db.suspended_frames_manager.get_frames_list(thread_id) is not None:
            return
        tracking = py_db.suspended_frames_manager.track_frames(py_db, borrowing=True)
        tracking.__enter__().track(thread_id, pydevd_frame_utils.create_frames_list_from_frame(frame))
        stop.trackers[thread_id] = tracking


def give_back(thread_id):
    tracking = stop.trackers.pop(thread_id, None)
    if tracking:
        tracking.__exit__(None, None, None)


def track_frames(original, manager, py_db, borrowing=False):
    if not borrowing:
        thread_id = get_current_thread_id(threading.current_thread())
        with lock:
            give_back(thread_id)
            if stop.announced and stop.announced[0] == thread_id:
                stop.announced = None
    return original(manager, py_db)


def stack_message(original, factory, py_db, seq, thread_id, frame, *rest, **options):
    if py_db.suspended_frames_manager.get_frames_list(thread_id) is None:
        libraries().stop_anywhere(True)
        stop.first_asked = stop.first_asked or time.monotonic()
        if time.monotonic() - stop.first_asked >= STACK_WAIT:
            borrow(py_db, thread_id, frame)
    message = original(factory, py_db, seq, thread_id, frame, *rest, **options)
    awaiting = getattr(py_db.suspended_frames_manager.get_frames_list(thread_id), "awaiting", ())
    if message is None or not (awaiting or thread_id in stop.trackers):
        return message
    frames = message.as_dict["body"]["stackFrames"]
    for innermost in frames[: thread_id in stop.trackers]:
        innermost["inNativeCall"] = True
    for one in frames:
        if pydevd_base_schema.BaseSchema._translate_id_from_dap(one["id"]) in map(id, awaiting):
            one["isAsync"] = True
    return NetCommand(CMD_RETURN, 0, message.as_dict, is_json=True)


def libraries():
    return sys.modules["_ringside_libraries"]


def pause(original, api, py_db, *rest, **options):
    libraries().stop_anywhere(True)
    original(api, py_db, *rest, **options)
    py_db.timeout_tracker.call_on_timeout(PAUSE_WAIT, announce_pause, kwargs={"py_db": py_db, "asked_in": stop})


def announce_pause(py_db, asked_in):
    with lock:
        frames = sys._current_frames()
        threads = {get_thread_id(thread): thread for thread in get_non_pydevd_threads() if thread.ident in frames}
        if stop is not asked_in or not threads or any(map(py_db.suspended_frames_manager.get_frames_list, threads)):
            return
        for thread_id, thread in threads.items():
            borrow(py_db, thread_id, frames[thread.ident])
        stop.announced = next(iter(threads.items()))
        py_db.threads_suspended_single_notification.on_thread_suspend(*stop.announced, CMD_THREAD_SUSPEND)


def resume(original, *arguments, **options):
    global stop
    libraries().stop_anywhere(False)
    with lock:
        for thread_id in list(stop.trackers):
            give_back(thread_id)
        announced, stop = stop.announced, Stop()
        if announced:
            get_global_debugger().threads_suspended_single_notification.on_thread_resume(*announced)
    return original(*arguments, **options)


def step(original, api, py_db, thread_id, *rest, **options):
    """A blocked thread takes its step when it wakes, for which it may need the others."""
    is_blocked = thread_id in stop.trackers
    resume(original, api, py_db, thread_id, *rest, **options)
    if is_blocked:
        resume_threads("*", except_thread=pydevd_find_thread_by_id(thread_id))


def post(original, py_db, thread_id, method, *arguments, **options):
    def interruptible(py_db, request, *rest, **options):
        evaluating[threading.get_ident()] = request
        try:
            method(py_db, request, *rest, **options)
        finally:
            del evaluating[threading.get_ident()]

    is_evaluation = getattr(method, "__name__", "") == "internal_evaluate_expression_json"
    runner = "*" if thread_id in stop.trackers else thread_id
    return original(py_db, runner, interruptible if is_evaluation else method, *arguments, **options)


def cancel(_processor, _py_db, request):
    """The adapter renumbers requests, so this ends every evaluation under way."""
    for ident in list(evaluating):
        ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(ident), ctypes.py_object(KeyboardInterrupt))
    return NetCommand(CMD_RETURN, 0, pydevd_base_schema.build_response(request), is_json=True)


def add_exception_breakpoint(original, api, py_db, *rest, **options):
    """Functions that have run before are remembered as not worth tracing, and would raise unseen."""
    original(api, py_db, *rest, **options)
    libraries().forget_filtering(py_db)


def free_forked_child():
    """A child that is not followed inherits the breakpoints, but nobody who could resume it."""
    py_db = get_global_debugger()
    is_followed = not isinstance(os.fork, types.BuiltinFunctionType)
    if py_db and not is_followed:
        py_db.pydb_disposed = True
        py_db.breakpoints.clear()
        py_db.break_on_uncaught_exceptions = {}


def install(wrap):
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=free_forked_child)
    py_db = get_global_debugger()
    wrap(type(py_db), "post_method_as_internal_command", post)
    wrap(type(py_db.suspended_frames_manager), "track_frames", track_frames)
    wrap(type(py_db.cmd_factory), "make_get_thread_stack_message", stack_message)
    wrap(PyDevdAPI, "request_suspend_thread", pause)
    wrap(PyDevdAPI, "request_resume_thread", resume)
    wrap(PyDevdAPI, "request_disconnect", resume)
    wrap(PyDevdAPI, "request_step", step)
    wrap(PyDevdAPI, "add_python_exception_breakpoint", add_exception_breakpoint)
    PyDevJsonCommandProcessor.on_cancel_request = cancel


reset()
