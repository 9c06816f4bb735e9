"""Data breakpoints, and the reason why a breakpoint did not bind."""

import os
import re
from contextlib import suppress

import gdb

from .core import address_of, handles, server, select_frame

# x86 and most ARM processors have four debug registers, each for eight aligned bytes.
REGISTERS = 4
REGISTER_BYTES = 8

_watchpoints = {}


def _files_named(name):
    listed = gdb.execute_mi("-file-list-exec-source-files", "--basename", "--", re.sub(r"[^\w]", ".", name))
    return sorted({one.get("fullname", one["file"]) for one in listed["files"] if os.path.basename(one["file"]) == name})


@handles("ringside/sourceFiles")
def source_files(*, name, **rest):
    return {"files": _files_named(name)}


def _explained(name, explain):
    original = server._commands[name]

    def request(**args):
        result = original(**args)
        for answer in result["breakpoints"]:
            if not answer["verified"] and "message" not in answer:
                answer["message"] = server.send_gdb_with_response(lambda: explain(args))
        return result

    server._commands[name] = request


def _why_no_line(args):
    if _files_named(os.path.basename(args["source"]["path"])):
        return "the file has no code at or after this line, so it can never bind"
    return "no loaded code comes from this file; it binds only if a library with it loads (was it built with -g?)"


_explained("setBreakpoints", _why_no_line)
_explained("setFunctionBreakpoints", lambda args: "no loaded code has this function; it binds only if a library with it loads")

server._capabilities["supportsDataBreakpoints"] = True


@handles("dataBreakpointInfo")
def data_breakpoint_info(*, name, frameId, bytes=None, **rest):
    select_frame(frameId)
    value = gdb.parse_and_eval(name)
    kind = value.type.strip_typedefs()
    size = bytes or (kind.target().sizeof if kind.code == gdb.TYPE_CODE_PTR else 4)
    return {"dataId": "%s/%d" % (hex(address_of(value)), size), "description": name}


def _watch(data_id, access, used):
    address, size = (int(part, 0) for part in data_id.split("/"))
    needed = -(-(address % REGISTER_BYTES + size) // REGISTER_BYTES)
    if used + needed > REGISTERS:
        raise gdb.error("the processor watches at most %d places of %d bytes" % (REGISTERS, REGISTER_BYTES))
    if (data_id, access) not in _watchpoints:
        with gdb.with_parameter("language", "c"):
            kind = gdb.WP_WRITE if access == "write" else gdb.WP_ACCESS
            _watchpoints[data_id, access] = gdb.Breakpoint("*(char(*)[%d])%d" % (size, address), gdb.BP_WATCHPOINT, kind)
    return _watchpoints[data_id, access].number, used + needed


@handles("setDataBreakpoints")
def set_data_breakpoints(*, breakpoints, **rest):
    wanted = [(one["dataId"], one["accessType"]) for one in breakpoints]
    for key, watchpoint in list(_watchpoints.items()):
        if key not in wanted or not watchpoint.is_valid():
            del _watchpoints[key]
            if watchpoint.is_valid():
                watchpoint.delete()
    answers, used = [], 0
    for data_id, access in wanted:
        try:
            number, used = _watch(data_id, access, used)
            answers.append({"id": number, "verified": True})
        except gdb.error as error:
            answers.append({"verified": False, "message": str(error)})
    return {"breakpoints": answers}
