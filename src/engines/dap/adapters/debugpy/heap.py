"""Runs in the program. Counts its objects by type, and finds what keeps those of one type alive."""
import collections
import gc
import sys
import types

MAX_PATHS = 5
MAX_STEPS = 8
MAX_FIELDS = 200
DEBUGGER = ("_ringside", "_pydev", "pydev", "debugpy")


def name_of(kind):
    module = type.__getattribute__(kind, "__dict__").get("__module__", "builtins")
    name = type.__getattribute__(kind, "__qualname__")
    return name if type(module) is not str or module in ("builtins", "__main__") else module + "." + name


def size_of(value):
    """Without a __sizeof__ of the program's own."""
    for kind in type(value).__mro__:
        method = vars(kind).get("__sizeof__")
        if type(method) is types.MethodDescriptorType:
            return method(value)
    return 0


def all_objects():
    """The collector lists only containers, and not even all of those."""
    found = gc.get_objects()
    for _, frame in stack_frames():
        found.extend(frame.f_locals.values())
    seen, objects = {id(found)}, []
    while found:
        value = found.pop()
        if id(value) not in seen:
            seen.add(id(value))
            objects.append(value)
            found.extend(one for one in gc.get_referents(value) if not gc.is_tracked(one))
    return objects


def stack_frames():
    for frame in sys._current_frames().values():
        while frame:
            if not str(frame.f_globals.get("__name__")).startswith(DEBUGGER):
                yield frame.f_code.co_name, frame
            frame = frame.f_back


def count_types():
    counts, sizes = collections.Counter(), collections.Counter()
    for value in all_objects():
        name = name_of(type(value))
        counts[name] += 1
        sizes[name] += size_of(value)
    return [{"name": name, "count": counts[name], "bytes": sizes[name]} for name in counts if not name.startswith(DEBUGGER)]


def references(value):
    """Each with its field's name, if it has one."""
    kind = type(value)
    fields = {}
    if not issubclass(kind, type) and type.__getattribute__(kind, "__dictoffset__"):
        try:
            fields = object.__getattribute__(value, "__dict__")
        except (AttributeError, TypeError):
            pass
    yield from ((name if type(name) is str else None, item) for name, item in list(fields.items())[:MAX_FIELDS])
    yield from ((None, item) for item in gc.get_referents(value))


def roots():
    for name, module in sorted(sys.modules.copy().items(), key=lambda pair: pair[0] != "__main__"):
        if type(module) is types.ModuleType and not name.startswith(DEBUGGER):
            yield from (("%s.%s" % (name, key), value) for key, value in vars(module).copy().items())
    for function, frame in stack_frames():
        yield from (("local %s of %s" % (key, function), value) for key, value in dict(frame.f_locals).items())


def retainers(wanted):
    total = sum(name_of(type(value)) == wanted for value in all_objects())
    # By id: the object, its holder's id or its root's name, and the field.
    reached, queue = {}, collections.deque()
    for holder, value in roots():
        queue.append((value, holder, None))
    paths = collections.Counter()
    while queue:
        value, holder, field = entry = queue.popleft()
        name = name_of(type(value))
        if id(value) in reached or name.startswith(DEBUGGER) or name in ("module", "frame"):
            continue
        reached[id(value)] = entry
        queue.extend((item, id(value), key) for key, item in references(value) if id(item) not in reached)
        if name == wanted:
            paths[path_to(reached, entry)] += 1
    rows = [
        {"count": count, "root": root, "steps": [{"type": kind, "field": field} for kind, field in steps]}
        for (root, steps), count in paths.most_common(MAX_PATHS)
    ]
    return {"total": total, "reached": sum(paths.values()), "paths": rows}


def path_to(reached, entry):
    steps = []
    while True:
        value, holder, field = entry
        steps.insert(0, (name_of(type(value)), field))
        if type(holder) is str:
            return holder, tuple(steps)
        if len(steps) == MAX_STEPS:
            return "...", tuple(steps)
        entry = reached[holder]


def install(_wrap):
    pass
