"""Runs in the program. Names that a frame's code uses and its locals lack: its module's values, and private ones."""
import dis
import functools
import io
import re
import threading
import tokenize
import types

from _pydevd_bundle import pydevd_vars
from _pydevd_bundle._debug_adapter.pydevd_base_schema import BaseSchema
from _pydevd_bundle.pydevd_constants import get_global_debugger

MAX_MODULE_VALUES = 8
PRIVATE = re.compile(r"\b__\w+(?<!__)\b")

evaluating = threading.local()


@functools.lru_cache(256)
def globals_in(code):
    return list(dict.fromkeys(one.argval for one in dis.get_instructions(code) if one.opname.endswith("_GLOBAL")))


def is_data(value):
    return not (callable(value) or issubclass(type(value), types.ModuleType))


def module_values(frame_id):
    frame = get_global_debugger().suspended_frames_manager.get_variable(BaseSchema._translate_id_from_dap(frame_id)).frame
    shared = frame.f_globals
    names = [name for name in globals_in(frame.f_code) if name in shared and name.isidentifier() and is_data(shared[name])]
    return {name: shared[name] for name in names[:MAX_MODULE_VALUES]} or None


def class_of(frame):
    code = frame.f_code
    if hasattr(code, "co_qualname"):
        return re.sub(r"[^.]+\.<locals>\.", "", code.co_qualname).rpartition(".")[0].rpartition(".")[2]
    # Before Python 3.11, only the first argument leads to the class.
    first = frame.f_locals.get(code.co_varnames[0]) if code.co_argcount else None
    for kind in (first if issubclass(type(first), type) else type(first)).__mro__:
        for value in vars(kind).values():
            function = value.fget if type(value) is property else value.__func__ if type(value) is classmethod else value
            if type(function) is types.FunctionType and function.__code__ is code:
                return kind.__name__
    return ""


def mangled(text):
    """As the compiler reads `self.__name` inside the class that is being evaluated in."""
    frame = getattr(evaluating, "frame", None)
    owner = frame is not None and PRIVATE.search(text) and class_of(frame).lstrip("_")
    if not owner:
        return text
    lines = io.StringIO(text).readlines()
    try:
        tokens = list(tokenize.generate_tokens(io.StringIO(text).readline))
    except (tokenize.TokenError, SyntaxError):
        return text
    for kind, word, (row, column), _, _ in reversed(tokens):
        if kind == tokenize.NAME and PRIVATE.fullmatch(word):
            lines[row - 1] = lines[row - 1][:column] + "_" + owner + lines[row - 1][column:]
    return "".join(lines)


def evaluate(original, py_db, frame, expression, *rest, **options):
    evaluating.frame = frame
    try:
        return original(py_db, frame, mangled(expression), *rest, **options)
    finally:
        evaluating.frame = None


def install(wrap):
    wrap(pydevd_vars, "evaluate_expression", evaluate)
