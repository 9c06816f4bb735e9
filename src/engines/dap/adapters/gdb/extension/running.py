"""Resuming, pausing, commands, and stops with what gdb's own events leave out."""

import os
import queue
import re
import signal
import sys
from contextlib import suppress

import gdb
from gdb.dap import events, frames
from gdb.dap.state import set_thread

from .core import Calls, attempt, handles, on_resume, run, server, select_frame

PANIC = "rust_panic"
MAX_OUTPUT = 2**20
FAULTS = ("SIGSEGV", "SIGBUS", "SIGILL", "SIGFPE", "SIGABRT", "SIGTRAP", "SIGSYS")
# TRAP_BRKPT and TRAP_TRACE, which end a step.
TRACING_TRAPS = (1, 2)
WATCHPOINTS = (gdb.BP_WATCHPOINT, gdb.BP_HARDWARE_WATCHPOINT, gdb.BP_READ_WATCHPOINT, gdb.BP_ACCESS_WATCHPOINT)


class Pause:
    wanted = False
    # Our SIGSTOP has not been seen yet.
    signalled = False


class Command:
    # Where the answer to the command under way goes.
    answer = None
    # The thread and frame that the last one left selected.
    context = None


def _local_pid():
    inferior = gdb.selected_inferior()
    is_local = sys.platform == "linux" and inferior.connection and inferior.connection.type == "native"
    return inferior.pid if is_local else 0


def _is_expected(name):
    """Whether the program handles or ignores this signal."""
    number = int(name[3:]) if name[3:].isdigit() else getattr(signal, name, 0)
    if name in FAULTS or not number or not _local_pid():
        return False
    with open("/proc/%d/status" % _local_pid(), errors="replace") as status:
        masks = re.findall(r"^Sig(?:Ign|Cgt):\s*(\w+)", status.read(), re.M)
    return any(int(mask, 16) >> (number - 1) & 1 for mask in masks)


def _result_of(event):
    details = getattr(event, "details", {})
    return "$%d" % gdb.add_history(details["finish-value"]) if "finish-value" in details else ""


def _describe(event):
    # gdb makes no SignalEvent of a SIGTRAP.
    name = getattr(event, "stop_signal", None) or getattr(event, "details", {}).get("signal-name")
    if name:
        if (name == "SIGSTOP" and Pause.signalled) or (name in ("SIGINT", "SIGTRAP", "0") and Pause.wanted):
            Pause.signalled = Pause.signalled and name != "SIGSTOP"
            return {"reason": "pause" if Pause.wanted else "ignore"}
        return {"reason": "ignore" if _is_expected(name) else "exception", "text": name}
    if getattr(event, "details", {}).get("reason") == "solib-event":
        return {"reason": "ignore"}
    # gdb gives no reason at all for a trap that is the program's own.
    is_trap = event is not None and not getattr(event, "details", True) and _number("$_siginfo.si_signo") == signal.SIGTRAP
    if is_trap and not Pause.wanted and (_number("$_siginfo.si_code") or 0) not in TRACING_TRAPS:
        return {"reason": "exception", "text": "SIGTRAP"}
    if not isinstance(event, gdb.BreakpointEvent):
        # After `finish`, the text names the entry of the value history that has the result.
        return {"reason": "pause" if Pause.wanted else "step", "text": _result_of(event)}
    hit = [one for one in event.breakpoints if one.is_valid()]
    if any(one.type == gdb.BP_CATCHPOINT for one in hit) and gdb.newest_frame().name() == "__cxa_throw":
        return {"reason": "exception", "text": "throw"}
    if any(not one.visible and PANIC in (one.location or "") for one in hit):
        return {"reason": "exception", "text": "panic"}
    reason = "data breakpoint" if any(one.type in WATCHPOINTS for one in hit) else "breakpoint"
    return {"reason": reason, "hitBreakpointIds": [one.number for one in hit]}


def report_stop(event):
    if report_stop.muted or Calls.active:
        return
    body = _describe(event)
    Pause.wanted = False
    Command.context = (gdb.selected_thread(), None)
    server.send_event("stopped", dict(body, threadId=gdb.selected_thread().global_num, allThreadsStopped=True))


report_stop.muted = False


def _report_exit(event):
    code = getattr(event, "exit_code", None)
    number = gdb.convenience_variable("_exitsignal")
    if code is None and number is not None:
        code = 128 + int(number)
    # gdb has no code for a process that it killed or lost.
    server.send_event("exited", {} if code is None else {"exitCode": code})


def _report_resume(event):
    if Command.answer:
        answer, Command.answer = Command.answer, None
        server.send_event("ringside/resumed", {})
        answer.put({"output": "", "cut": "resumed"})


def _pass_on(event, body=None):
    if event in ("module", "thread"):
        server.send_event(event, body)


# The second is what gdb 16 sends stops with.
events.send_event = events.send_event_maybe_later = _pass_on
gdb.events.stop.connect(report_stop)
gdb.events.exited.connect(_report_exit)
on_resume(_report_resume)


def _resume(thread, command):
    # In the background, so that a refusal is the request's answer.
    if thread:
        set_thread(thread)
    gdb.newest_frame().select()
    try:
        run(command + " &")
    except gdb.error as error:
        # A fatal signal ended the process while gdb was still resuming its other threads. The exit follows.
        if "No such process" in str(error):
            if not any(one.is_running() for one in gdb.selected_inferior().threads()):
                attempt("continue &")
            return
        events.inferior_running = False
        raise


@handles("continue")
def resume(*, threadId, **rest):
    _resume(threadId, "continue")


@handles("next")
def step_over(*, threadId, **rest):
    _resume(threadId, "next")


@handles("stepIn")
def step_in(*, threadId, granularity=None, **rest):
    _resume(threadId, "stepi" if granularity == "instruction" else "step")


@handles("stepOut")
def step_out(*, threadId, **rest):
    set_thread(threadId)
    # gdb hides main's caller, and will not finish the outermost frame.
    _resume(threadId, "finish" if gdb.newest_frame().older() else "continue")


def stop_here():
    """gdb passes a breakpoint only where it last stopped, so after a jump the thread is made to stop at its new place."""
    pc = gdb.newest_frame().pc()
    if not gdb.find_pc_line(pc).symtab:
        return
    here = gdb.Breakpoint("*%d" % pc, internal=True)
    report_stop.muted = True
    try:
        with gdb.with_parameter("scheduler-locking", "on"), suppress(gdb.error):
            run("jump *%d" % pc)
    finally:
        report_stop.muted = False
        here.delete()


@handles("pause", expect_stopped=False)
def pause(**rest):
    if not events.inferior_running:
        return
    Pause.wanted = True
    if _local_pid():
        # gdb would send SIGINT, which a program may have blocked.
        Pause.signalled = True
        os.kill(_local_pid(), signal.SIGSTOP)
    else:
        run("interrupt -a")


def _execute(text, frame_id, may_call, answer):
    try:
        if frame_id is not None:
            select_frame(frame_id)
        elif Command.context:
            with suppress(gdb.error, RuntimeError):
                thread, frame = Command.context
                thread.switch()
                (frame or gdb.newest_frame()).select()
        Command.answer = answer
        with Calls.allowed(may_call):
            output = run(text)
        if Command.answer is answer:
            frames._clear_frame_ids(None)
            with suppress(gdb.error):
                Command.context = (gdb.selected_thread(), gdb.selected_frame())
        answer.put({"output": output[:MAX_OUTPUT], "cut": "size"} if len(output) > MAX_OUTPUT else {"output": output})
    except BaseException as error:
        if Command.answer is None and gdb.selected_thread() and not gdb.selected_thread().is_running():
            # It failed while resuming, so no stop will come.
            events.inferior_running = False
            report_stop(None)
        answer.put(error)
    finally:
        if Command.answer is answer:
            Command.answer = None


@handles("ringside/command", on_dap_thread=True, defer_events=False)
def command(*, text, mayCall, frameId=None, **rest):
    """Answers when the command ends or resumes the target, whichever comes first."""
    answer = queue.SimpleQueue()
    server.send_gdb(lambda: _execute(text, frameId, mayCall, answer))
    result = answer.get()
    if isinstance(result, BaseException):
        raise result
    return result


def _number(expression):
    with suppress(gdb.error):
        return int(gdb.parse_and_eval(expression))
    return None


def core_stop():
    """A core that a debugger wrote at a breakpoint or a pause records no crash."""
    with gdb.with_parameter("language", "c"), suppress(ValueError):
        name = signal.Signals(_number("$_siginfo.si_signo")).name
        if name not in ("SIGTRAP", "SIGSTOP"):
            return {"reason": "exception", "text": name}
    return {"reason": "entry"}


@handles("ringside/fault")
def fault(*, threadId, **rest):
    set_thread(threadId)
    frame = gdb.newest_frame()
    frame.select()
    found = {"pc": hex(frame.pc())}
    with gdb.with_parameter("language", "c"):
        if frame.name() == "__cxa_throw":
            # Its second argument. $_exception needs debug information for the type.
            symbols = "".join(attempt("info symbol " + name) for name in ("$_probe_arg1", "$rsi", "$x1"))
            named = re.search(r"typeinfo for (.+?)(?:@\S+)? in section", symbols)
            found["thrown"] = named and named[1]
        found["code"] = _number("$_siginfo.si_code")
        for key, expression in (("address", "$_siginfo._sifields._sigfault.si_addr"), ("sp", "$sp")):
            value = _number(expression)
            found[key] = None if value is None else hex(value)
    return {key: value for key, value in found.items() if value is not None}


attempt("handle SIGSTOP stop print nopass")
attempt("skip -rfunction ^testing::")
