"""Values with one-line previews. gdb's own show nothing of a structure, and read a whole container to count it."""

import os
import sys
from importlib import import_module
from itertools import islice

import gdb

from .core import Calls, address_of, handles, on_resume, select_frame

PREVIEW_LENGTH = 100
PREVIEW_ITEMS = 6
PREVIEW_DEPTH = 2
LOCAL_TEXT = 200
EVALUATED_TEXT = 4000
# A container that cannot say how long it is, as a list cannot, is counted no further than this.
MAX_COUNTED = 10_000
RECORDS = (gdb.TYPE_CODE_STRUCT, gdb.TYPE_CODE_UNION)
REFERENCES = (gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF)
OPAQUE = (gdb.TYPE_CODE_VOID, gdb.TYPE_CODE_FUNC)
UNREADABLE = (gdb.error, RuntimeError, ValueError, OverflowError, TypeError, AttributeError)

# What each reference stands for: a function from a start and a count to named values.
_parents = []
on_resume(lambda event: _parents.clear())


def _refer(fetch):
    _parents.append(fetch)
    return len(_parents)


def _plain(value):
    value = value if isinstance(value, gdb.Value) else gdb.Value(value)
    return value.referenced_value() if value.type.strip_typedefs().code in REFERENCES else value


def _is_text(kind):
    if kind.code not in (gdb.TYPE_CODE_PTR, gdb.TYPE_CODE_ARRAY):
        return False
    return kind.target().strip_typedefs().unqualified().name in ("char", "wchar_t", "char16_t", "char32_t")


def _printed_children(value, printer):
    is_map = getattr(printer, "display_hint", lambda: None)() == "map"

    def walk():
        children = iter(printer.children())
        for name, child in children:
            yield ("[%s]" % _preview(child, 1), next(children)[1]) if is_map else (name, child)

    bounds = _vector_bounds(value)
    if bounds:
        return _elements(bounds[0], 0, bounds[1])
    return (lambda: sum(1 for _ in islice(walk(), MAX_COUNTED))), lambda start, count: islice(walk(), start, start + count)


def _vector_bounds(value):
    name = value.type.strip_typedefs().unqualified().name or ""
    if not name.startswith("std::vector<") or name.startswith("std::vector<bool"):
        return None
    first, end = value["_M_impl"]["_M_start"], value["_M_impl"]["_M_finish"]
    return first, max(0, int(end - first))


def _elements(items, low, total):
    def fetch(start, count):
        return (("[%d]" % index, items[index]) for index in range(low + start, low + min(total, start + count)))

    return (lambda: total), fetch


def _children(value):
    """How to count a value's children and how to fetch some, or None."""
    printer = gdb.default_visualizer(value)
    if printer:
        return _printed_children(value, printer) if hasattr(printer, "children") else None
    kind = value.type.strip_typedefs()
    if kind.code == gdb.TYPE_CODE_ARRAY:
        low, high = kind.range()
        return _elements(value, low, high - low + 1)
    if kind.code in RECORDS:
        fields = [field for field in kind.fields() if hasattr(field, "bitpos") and not (field.name or "").startswith("_vptr")]
        return (lambda: len(fields)), lambda start, count: (
            (field.name or "(anonymous)", value[field]) for field in fields[start : start + count]
        )
    if kind.code != gdb.TYPE_CODE_PTR or _is_text(kind) or int(value) == 0:
        return None
    target = kind.target().strip_typedefs().code
    if target in RECORDS:
        return _children(value.dereference())
    return None if target in OPAQUE else ((lambda: 1), lambda start, count: [("*", value.dereference())][start:])


def _listing(value, depth):
    if depth >= PREVIEW_DEPTH:
        return "{...}"
    parts = []
    for name, child in _children(value)[1](0, PREVIEW_ITEMS + 1):
        if len(parts) == PREVIEW_ITEMS or sum(map(len, parts)) > PREVIEW_LENGTH // (depth + 1):
            parts.append("...")
            break
        shown = _preview(child, depth + 1, 40)
        parts.append(shown if name == "[%d]" % len(parts) else "%s: %s" % (name, shown))
    return ("[%s]" if value.type.strip_typedefs().code == gdb.TYPE_CODE_ARRAY else "{%s}") % ", ".join(parts)


def _rust_text(value, printer, limit):
    """With no escapes, as LLDB shows one, so that both are compared in one way."""
    if type(printer).__name__ not in ("StdStringProvider", "StdStrProvider"):
        return None
    text = printer.to_string()
    size = max(0, min(text.length, limit))
    read = bytes(gdb.selected_inferior().read_memory(text.address, size)) if size else b""
    return '"%s"%s' % (read.decode(errors="replace"), "..." * (text.length > limit))


def _preview(value, depth=0, limit=LOCAL_TEXT):
    try:
        value = _plain(value)
        if value.type.strip_typedefs().code != gdb.TYPE_CODE_ARRAY and value.is_optimized_out:
            return "<optimized out>"
        kind = value.type.strip_typedefs()
        printer = gdb.default_visualizer(value)
        text = _rust_text(value, printer, limit if depth else EVALUATED_TEXT)
        if text is not None:
            return text
        if printer and hasattr(printer, "children"):
            title = printer.to_string() if depth == 0 and hasattr(printer, "to_string") else None
            return ("%s " % title if isinstance(title, str) else "") + _listing(value, depth)
        if _is_text(kind) and not printer:
            if kind.code == gdb.TYPE_CODE_ARRAY and kind.sizeof > limit and value.address is not None:
                value = value.address.cast(kind.target().pointer())
            elif kind.code == gdb.TYPE_CODE_PTR and int(value) == 0:
                return "0x0"
            return value.format_string(address=False, symbols=False, max_elements=limit, repeat_threshold=0).strip()
        is_rust = kind.code in RECORDS and gdb.current_language() == "rust"
        if not printer and not is_rust and kind.code in RECORDS + (gdb.TYPE_CODE_ARRAY,):
            return _listing(value, depth)
        if depth == 0 and kind.code == gdb.TYPE_CODE_PTR and int(value) and kind.target().strip_typedefs().code in RECORDS:
            gdb.selected_inferior().read_memory(int(value), 1)
            return "%s %s" % (hex(int(value)), _preview(value.dereference(), 0))
        return value.format_string(max_elements=limit, max_depth=PREVIEW_DEPTH, pretty_structs=False, repeat_threshold=0)
    except UNREADABLE as error:
        return "<%s>" % error


def _describe(name, value, limit=LOCAL_TEXT):
    described = {"name": name, "value": _preview(value, 0, limit), "variablesReference": 0}
    try:
        value = _plain(value)
        described["type"] = str(value.type)
        children = _children(value)
        total = children and children[0]()
        if total:
            described.update(variablesReference=_refer(children[1]), indexedVariables=total)
    except UNREADABLE:
        pass
    return described


def _locals(frame):
    """Arguments first, then the outer blocks. An inner variable hides an outer one of its name."""
    try:
        block = frame.block()
    except RuntimeError:
        return []
    symbols = []
    while block and not block.is_static:
        known = {symbol.name for symbol in symbols}
        own = [one for one in block if (one.is_argument or one.is_variable) and one.name not in known]
        symbols[:0] = [one for one in own if one.name not in ("__func__", "__PRETTY_FUNCTION__")]
        block = None if block.function else block.superblock
    return [(symbol.name, _read(symbol, frame)) for symbol in symbols]


def _read(symbol, frame):
    try:
        return symbol.value(frame)
    except gdb.error as error:
        return "<%s>" % error


@handles("scopes")
def scopes(*, frameId, **rest):
    def fetch(start, count):
        select_frame(frameId)
        return _locals(gdb.selected_frame())

    return {"scopes": [{"name": "Locals", "variablesReference": _refer(fetch), "expensive": False}]}


@handles("variables")
def variables(*, variablesReference, start=0, count=0, **rest):
    children = _parents[variablesReference - 1](start, count or MAX_COUNTED)
    return {"variables": [_describe(name, value) for name, value in children]}


def _evaluate(expression, frame_id, may_call):
    select_frame(frame_id)
    with Calls.allowed(may_call):
        return gdb.parse_and_eval(expression)


def _fetched(value):
    if value.type.strip_typedefs().code not in RECORDS + OPAQUE + (gdb.TYPE_CODE_ARRAY,):
        value.fetch_lazy()
    return value


def text_of(value):
    """As `evaluate` gives it."""
    return _preview(_fetched(value), 0, EVALUATED_TEXT)


@handles("evaluate", defer_events=False)
def evaluate(*, expression, frameId, context=None, **rest):
    described = _describe(expression, _fetched(_evaluate(expression, frameId, context != "hover")), EVALUATED_TEXT)
    return dict(described, result=described["value"])


@handles("ringside/address", defer_events=False)
def address(*, expression, frameId, mayCall, **rest):
    return {"address": hex(address_of(_plain(_evaluate(expression, frameId, mayCall))))}


@handles("setExpression", defer_events=False)
def set_expression(*, expression, value, frameId, **rest):
    _evaluate("(%s) = (%s)" % (expression, value), frameId, False)
    return {"value": ""}


@handles("ringside/rustPrinters")
def rust_printers(*, file, **rest):
    """Only those of the standard library's types: gdb's own form of the others is closer to the source."""
    sys.path.append(os.path.dirname(file))
    holder = type("Holder", (), {"pretty_printers": []})()
    import_module("gdb_lookup").register_printers(holder)

    def lookup(value):
        printer = holder.pretty_printers[0](value)
        return printer if type(printer).__name__.startswith("Std") else None

    gdb.pretty_printers.append(lookup)
