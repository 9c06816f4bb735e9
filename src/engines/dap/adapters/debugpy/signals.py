"""Runs in the program. Holds signals back during a stop: a handler that raised would end the debugger's own loop."""
import _signal
import threading

from _pydevd_bundle.pydevd_constants import get_global_debugger

# By then the thread is back in the program's code.
DELAY_SECONDS = 0.05


def send(number):
    if hasattr(_signal, "pthread_kill"):
        _signal.pthread_kill(threading.main_thread().ident, number)
    else:
        _signal.raise_signal(number)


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
            py_db.timeout_tracker.call_on_timeout(DELAY_SECONDS, send, kwargs={"number": number})


def install(wrap):
    wrap(type(get_global_debugger()), "do_wait_suspend", wait_suspended)
