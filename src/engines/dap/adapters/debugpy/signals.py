"""Runs in the program. Holds signals back during a stop: a handler that raised would end the debugger's own loop."""
import _signal
import threading
import traceback

from _pydevd_bundle.pydevd_constants import get_global_debugger

RETRY_SECONDS = 0.01


def send(number):
    if hasattr(_signal, "pthread_kill"):
        _signal.pthread_kill(threading.main_thread().ident, number)
    else:
        _signal.raise_signal(number)


def is_in_debugger(frame):
    names = (str(one.f_globals.get("__name__")) for one, _ in traceback.walk_stack(frame))
    return any(name.startswith(("_pydev", "pydev", "_ringside")) and "runpy" not in name for name in names)


def deliver_later(number, handler):
    """The debugger would swallow what the handler raises, so that is called only from the program's own code."""

    def deliver(_number, frame):
        if frame and is_in_debugger(frame):
            return retry()
        _signal.signal(number, handler)
        handler(number, frame)

    def retry():
        get_global_debugger().timeout_tracker.call_on_timeout(RETRY_SECONDS, send, kwargs={"number": number})

    _signal.signal(number, deliver)
    retry()


def wait_suspended(original, py_db, *rest, **options):
    if threading.current_thread() is not threading.main_thread():
        return original(py_db, *rest, **options)
    held = set()

    def hold(number, _frame):
        held.add(number)

    handlers = {number: _signal.getsignal(number) for number in range(1, _signal.NSIG)}
    # asyncio's handler does nothing, as its loop learns of the signal through a socket.
    handlers = {
        number: one for number, one in handlers.items() if callable(one) and getattr(one, "__name__", "") != "_sighandler_noop"
    }
    for number in handlers:
        _signal.signal(number, hold)
    try:
        return original(py_db, *rest, **options)
    finally:
        for number, handler in handlers.items():
            if _signal.getsignal(number) is hold:
                _signal.signal(number, handler)
        for number in held:
            deliver_later(number, _signal.getsignal(number))


def install(wrap):
    wrap(type(get_global_debugger()), "do_wait_suspend", wait_suspended)
