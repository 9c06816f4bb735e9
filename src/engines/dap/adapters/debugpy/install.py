"""Runs in the program, with SOURCES set. Changes the debugger that is inside it, and nothing of the program's own."""
import socket
import sys
import types

from _pydevd_bundle.pydevd_constants import get_global_debugger


def wrap(owner, name, replacement):
    original = getattr(owner, name)
    setattr(owner, name, lambda *arguments, **options: replacement(original, *arguments, **options))


# Without this, Nagle's algorithm holds each answer back for 40 ms.
get_global_debugger().writer.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

for name, source in SOURCES.items():
    # A forked child has them already, and so does a program that was attached to before.
    if name not in sys.modules:
        module = types.ModuleType(name)
        exec(compile(source, "<%s>" % name, "exec"), vars(module))
        module.install(wrap)
        sys.modules[name] = module
sys.modules["_ringside_threads"].reset()
