"""Runs in the program. Previews and pages whose cost does not grow with a collection's size."""
import collections
import itertools
import json

from _pydevd_bundle._debug_adapter.pydevd_base_schema import BaseSchema
from _pydevd_bundle.pydevd_constants import get_global_debugger
from _pydevd_bundle.pydevd_safe_repr import SafeRepr

PREVIEW_ITEMS = 10
PREVIEW_DEPTH = 2
PREVIEW_TEXT = 60
BRACKETS = {list: "[]", tuple: "()", collections.deque: "[]", dict: "{}", set: "{}", frozenset: "{}"}
STANDARD_REPRS = [
    kind.__repr__ for kind in (*BRACKETS, collections.OrderedDict, collections.defaultdict, collections.Counter)
]


def base_of(value):
    return next((base for base in BRACKETS if issubclass(type(value), base)), None)


def entries_of(value, base):
    """Goes through the base class, so that none of a subclass's code runs."""
    if issubclass(type(value), collections.OrderedDict):
        return collections.OrderedDict.items(value)
    return dict.items(value) if base is dict else enumerate(base.__iter__(value))


def fields_of(value):
    """None for a value that describes itself. A dataclass's own repr would print all of every field."""
    kind = type(value)
    if hasattr(kind, "__dataclass_fields__") and hasattr(kind.__repr__, "__wrapped__"):
        names = (name for name, field in kind.__dataclass_fields__.items() if field.repr)
    elif kind.__repr__ is object.__repr__ and kind.__module__ != "builtins":
        names = getattr(value, "__dict__", None) or getattr(kind, "__slots__", ())
    else:
        return None
    return ((name, getattr(value, name)) for name in names if hasattr(value, name))


def preview(value, depth=0):
    kind, base = type(value), base_of(value)
    limit = PREVIEW_ITEMS if depth < PREVIEW_DEPTH else 0

    def joined(entries, show):
        first = list(itertools.islice(entries, limit + 1))
        return ", ".join([show(*entry) for entry in first[:limit]] + ["..."] * (len(first) > limit))

    def inner(item):
        return preview(item, depth + 1)

    if base and kind.__repr__ in STANDARD_REPRS:
        size = base.__len__(value)
        show = (lambda key, item: inner(key) + ": " + inner(item)) if base is dict else (lambda _, item: inner(item))
        body = joined(entries_of(value, base), show) + "," * (base is tuple and size == 1 and limit > 0)
        is_literal = kind in (list, tuple, dict) or (kind is set and size > 0)
        label = "" if is_literal and (size <= limit or depth > 0) else "%s(%d) " % (kind.__name__, size)
        return label + BRACKETS[base][0] + body + BRACKETS[base][1]
    fields = fields_of(value)
    if fields is not None:
        return "%s(%s)" % (kind.__name__, joined(fields, lambda name, item: "%s=%s" % (name, inner(item))))
    if depth == 0:
        return None
    text = repr(value[: PREVIEW_TEXT + 1] if kind in (str, bytes, bytearray) else value)
    return text if len(text) <= PREVIEW_TEXT else text[:PREVIEW_TEXT] + "..."


def show_value(original, self, value):
    try:
        return preview(value) or original(self, value)
    except Exception:
        return original(self, value)


class Verbatim:
    """An answer that is shown as it is, without quotes or escapes."""

    def __init__(self, data):
        self.text = json.dumps(data)

    def __repr__(self):
        return self.text


def window(reference, offset, count):
    """The size of a collection and some of its (name, item) pairs. None for any other value."""
    variables = get_global_debugger().suspended_frames_manager
    value = variables.get_variable(BaseSchema._translate_id_from_dap(reference)).value
    base = base_of(value)
    # A named tuple's fields say more than their positions.
    if base is None or hasattr(type(value), "_fields"):
        return None
    size = base.__len__(value)
    attributes = list(getattr(value, "__dict__", {}).items())
    if base in (list, tuple):
        entries = enumerate(base.__getitem__(value, slice(offset, offset + count)), offset)
    else:
        entries = itertools.islice(entries_of(value, base), offset, offset + count)
    rows = [("[%s]" % preview(key, 1), item) for key, item in entries]
    return size + len(attributes), (rows + attributes[max(offset - size, 0) :])[:count]


def page_names(*where):
    found = window(*where)
    return Verbatim(found and {"total": found[0], "names": [name for name, _ in found[1]]})


def page_items(*where):
    """With text for keys, as the debugger hides no such entry."""
    return {str(index): item for index, (_, item) in enumerate(window(*where)[1])}


def install(wrap):
    wrap(SafeRepr, "__call__", show_value)
