"""Starting and ending: launch, attach, cores and detaching."""

import os
import signal

import gdb
from gdb.dap import events

from .core import VERSION, Calls, attempt, handles, quoted, run, server
from .running import PANIC, Pause, core_stop, report_stop

# The server gives gdb the program's three streams as these descriptors.
STREAMS = "<&3 >&4 2>&5 3<&- 4>&- 5>&-"

_start = None


def _set_arguments(inferior, args):
    if os.name == "nt":
        inferior.arguments = args
        return
    # The shell sees only the variables' names, and the wrapper removes them again.
    names = ["RINGSIDE_ARG_%d" % index for index in range(len(args))]
    for name, value in zip(names, args):
        inferior.set_env(name, value)
    if names:
        run("""set exec-wrapper /bin/sh -c 'unset %s; exec "$@"' sh""" % " ".join(names))
    inferior.arguments = " ".join(['"$%s"' % name for name in names] + [STREAMS])


def _catch_panics():
    for name in ("__rustc::" + PANIC, "std::panicking::" + PANIC, PANIC):
        if attempt("info address " + name):
            gdb.Breakpoint(function=name, internal=True)
            return


def _announce():
    inferior = gdb.selected_inferior()
    server.send_event("process", {"name": inferior.progspace.filename or "process", "systemProcessId": inferior.pid})


@handles("launch")
def launch(*, program, args, cwd, env, stopOnEntry, **rest):
    global _start
    os.chdir(cwd)
    run("file " + quoted(program))
    inferior = gdb.selected_inferior()
    for name, value in env.items():
        inferior.unset_env(name) if value is None else inferior.set_env(name, value)
    _set_arguments(inferior, args)

    def start():
        _catch_panics()
        has_main = attempt("info address main") != ""
        run(("run" if not stopOnEntry else "start" if has_main else "starti") + " &")
        _announce()

    _start = start


@handles("attach")
def attach(*, program=None, pid=None, target=None, core=None, noninvasive=False, **rest):
    global _start
    Calls.possible = not noninvasive
    if program:
        run("file " + quoted(program))

    def start():
        report_stop.muted = True
        try:
            if core:
                run("core-file " + (quoted(core) if VERSION >= 16 else core))
            elif target:
                run("target %s tcp:%s" % ("extended-remote" if pid else "remote", target))
            if pid:
                run("attach %d" % pid)
        finally:
            report_stop.muted = False
        if gdb.selected_thread() is None:
            raise gdb.GdbError("gdb found no thread there.")
        events.inferior_running = False
        if not core:
            _announce()
            _catch_panics()
        stop = core_stop() if core else {"reason": "entry"}
        server.send_event("stopped", dict(stop, threadId=gdb.selected_thread().global_num))

    _start = start


@handles("configurationDone")
def configuration_done(**rest):
    if _start:
        _start()


def _release(terminate):
    inferior = gdb.selected_inferior()
    if inferior.pid == 0 or inferior.connection.type == "core":
        return
    pid = inferior.pid
    run("kill" if terminate else "detach")
    if Pause.signalled and not terminate:
        os.kill(pid, signal.SIGCONT)


@handles("disconnect", on_dap_thread=True, expect_stopped=False)
def disconnect(*, terminateDebuggee=False, **rest):
    server.send_gdb_with_response(lambda: _release(terminateDebuggee))
    server._server.shutdown()
