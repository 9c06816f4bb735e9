"""Runs in the program. asyncio's tasks, which are on no thread's stack while they wait."""
import gc
import sys

from _pydevd_bundle import pydevd_frame_utils, pydevd_vars

MAX_CHAIN = 200
# By the function that runs a loop until a task ends, its variable for that task.
RUNNERS = {("asyncio.base_events", "run_until_complete"): "future", ("asyncio.runners", "run"): "task"}
FRAMES = (("cr_frame", "cr_await"), ("gi_frame", "gi_yieldfrom"), ("ag_frame", "ag_await"))


def is_task(value):
    tasks = sys.modules.get("asyncio.tasks")
    return tasks is not None and issubclass(type(value), (tasks.Task, tasks._PyTask))


def frames_of(task):
    """Innermost first."""
    frames, awaited = [], task.get_coro()
    while len(frames) < MAX_CHAIN:
        frame, link = next((pair for pair in FRAMES if hasattr(type(awaited), pair[0])), ("", ""))
        if getattr(awaited, frame, None) is None:
            break
        frames.insert(0, getattr(awaited, frame))
        awaited = getattr(awaited, link)
    return frames


def pending():
    """Each version keeps its tasks in another place, and the collector knows them all."""
    return [
        {
            "frames": [[one.f_code.co_name, one.f_code.co_filename, one.f_lineno or 0] for one in frames_of(task)],
            "isRunning": bool(getattr(task.get_coro(), "cr_running", False)),
        }
        for task in filter(is_task, gc.get_objects() if "asyncio.tasks" in sys.modules else ())
        if not task.done()
    ]


def name_of(frame):
    return frame.f_globals.get("__name__"), frame.f_code.co_name


def with_awaited_task(original, innermost):
    """An idle loop's stack gets the frames of the task that it is run for, so that they can be read."""
    listed = original(innermost)
    for at, frame in enumerate(listed._frames):
        if name_of(frame) == ("asyncio.events", "_run"):
            break
        if name_of(frame) in RUNNERS:
            task, frames = frame.f_locals.get(RUNNERS[name_of(frame)]), []
            while is_task(task) and len(frames) < MAX_CHAIN:
                frames[:0], task = frames_of(task), task._fut_waiter
            listed.awaiting = [one for one in frames if one not in listed._frames]
            listed._frames[at:at] = listed.awaiting
            break
    return listed


def loop_under(frame):
    while frame and name_of(frame) != ("asyncio.base_events", "run_forever"):
        frame = frame.f_back
    return frame and frame.f_locals.get("self")


def evaluate(original, py_db, frame, *rest, **options):
    """Another thread evaluates for one that waits in its loop, and has no running loop of its own."""
    asyncio = sys.modules.get("asyncio")
    lacks_loop = hasattr(asyncio, "all_tasks") and not asyncio.events._get_running_loop()
    # A task's frame has no caller, and so does not tell its loop.
    starts = [frame] if getattr(frame, "f_back", None) else sys._current_frames().values()
    loop = lacks_loop and next(filter(None, map(loop_under, starts)), None)
    if not loop:
        return original(py_db, frame, *rest, **options)
    events, own = asyncio.events, asyncio.all_tasks

    def all_tasks(wanted=None):
        """From Python 3.14 on, the running loop's tasks are sought on the calling thread alone."""
        events._set_running_loop(None)
        try:
            return own(wanted or loop)
        finally:
            events._set_running_loop(loop)

    events._set_running_loop(loop)
    asyncio.all_tasks = all_tasks
    try:
        return original(py_db, frame, *rest, **options)
    finally:
        asyncio.all_tasks = own
        events._set_running_loop(None)


def install(wrap):
    wrap(pydevd_frame_utils, "create_frames_list_from_frame", with_awaited_task)
    wrap(pydevd_vars, "evaluate_expression", evaluate)
