"""What the parts of the extension share. They run inside gdb, and replace or add requests of its debug adapter."""

from contextlib import contextmanager, suppress
from importlib import import_module
from inspect import signature

import gdb
from gdb.dap import frames
from gdb.dap.state import set_thread

# The package gives this name to its Server object as well.
server = import_module("gdb.dap.server")

VERSION = int(gdb.VERSION.split(".")[0])


def handles(name, **options):
    """Registers a request, in place of gdb's own of that name."""
    server._commands.pop(name, None)
    # Older versions have no defer_events, as they hold no events back.
    known = signature(server.request).parameters
    return server.request(name, **{option: value for option, value in options.items() if option in known})


def run(command):
    return gdb.execute(command, to_string=True)


def attempt(command):
    """For what only some versions or targets have."""
    with suppress(gdb.error):
        return run(command)
    return ""


def quoted(path):
    return '"%s"' % path.replace("\\", "\\\\").replace('"', '\\"')


def address_of(value):
    """The address that a number, pointer, array, function or structure stands for."""
    kind = value.type.strip_typedefs().code
    whole = kind in (gdb.TYPE_CODE_ARRAY, gdb.TYPE_CODE_FUNC, gdb.TYPE_CODE_STRUCT, gdb.TYPE_CODE_UNION)
    if whole and value.address is None:
        raise gdb.GdbError("The value is not in memory.")
    return int(value.address if whole else value) % 2**64


class Calls:
    """gdb calls functions of the target only within `allowed`, so an overloaded operator cannot pass for a read."""

    possible = True
    active = False

    @staticmethod
    @contextmanager
    def allowed(wanted):
        if not (wanted and Calls.possible):
            yield
            return
        run("set may-call-functions on")
        try:
            yield
        finally:
            run("set may-call-functions off")
            Calls.active = False


def on_resume(handler):
    """A call in an expression is no resume: frames and values outlive it."""
    gdb.events.cont.connect(lambda event: Calls.active or handler(event))


gdb.events.cont.disconnect(frames._clear_frame_ids)
on_resume(frames._clear_frame_ids)

_frame_threads = {}
_stack_trace = server._commands["stackTrace"]


def _is_thread(number):
    return any(thread.global_num == number for thread in gdb.selected_inferior().threads())


def _note_threads(**args):
    # Older versions would answer for the current thread.
    if VERSION < 18 and not server.send_gdb_with_response(lambda: _is_thread(args["threadId"])):
        raise gdb.GdbError("There is no such thread.")
    result = _stack_trace(**args)
    _frame_threads.update((frame["id"], args["threadId"]) for frame in result["stackFrames"])
    return result


server._commands["stackTrace"] = _note_threads


def select_frame(frame_id):
    """gdb 15 does not switch to the frame's thread itself."""
    if gdb.selected_thread().global_num != _frame_threads[frame_id]:
        set_thread(_frame_threads[frame_id])
    frames.select_frame(frame_id)


_held_breakpoints = []


def _on_call(event):
    # A stop inside the call would leave its frames on the stack.
    Calls.active = isinstance(event, gdb.InferiorCallPreEvent)
    if Calls.active:
        _held_breakpoints.extend(one for one in gdb.breakpoints() if one.enabled and one.visible)
    for one in _held_breakpoints:
        if one.is_valid():
            one.enabled = not Calls.active
    if not Calls.active:
        _held_breakpoints.clear()


gdb.events.inferior_call.connect(_on_call)
