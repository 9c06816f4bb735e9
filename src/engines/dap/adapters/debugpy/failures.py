"""Runs in the program. Stops on the traceback of each failure that pytest or unittest is about to report.

The runner decides what a failure is, so that an expected or a skipped one is never a stop. PYTEST_DONT_REWRITE
"""
import ast
import linecache
import re
import sys
import threading
import traceback
import unittest

from _pydevd_bundle import pydevd_constants
from _pydevd_bundle.pydevd_comm_constants import CMD_RETURN
from _pydevd_bundle.pydevd_net_command import NetCommand

MAX_TEXT = 2000
EQUALITIES = ("assertEqual", "assertAlmostEqual", "assertCountEqual")
EXPECTATION = re.compile(r"expected|^want|^approx$", re.IGNORECASE)

current = None
compared = None
running = None


def shown(value, render=repr):
    try:
        text = render(value)
    except Exception:
        return "<cannot be shown>"
    return text if len(text) <= MAX_TEXT else text[:MAX_TEXT] + "..."


def is_expectation(node):
    try:
        ast.literal_eval(node)
        return True
    except (ValueError, TypeError):
        node = getattr(node, "func", node)
        return bool(EXPECTATION.search(getattr(node, "id", None) or getattr(node, "attr", "")))


def operands(node):
    if isinstance(node, ast.Assert) and isinstance(node.test, ast.Compare) and len(node.test.ops) == 1:
        return [node.test.left, *node.test.comparators]
    if isinstance(node, ast.Call) and getattr(node.func, "attr", None) in EQUALITIES:
        return node.args[:2]
    return []


def sides(values, frame, line):
    """Neither runner says which side is expected. Only a literal, or a name that says so, tells."""
    try:
        nodes = ast.walk(ast.parse("".join(linecache.getlines(frame.f_code.co_filename))))
        pairs = [operands(node) for node in nodes if operands(node) and node.lineno <= line <= node.end_lineno]
    except (SyntaxError, ValueError):
        return []
    if len(pairs) != 1:
        return []
    left, right = map(shown, values)
    expecting = [is_expectation(node) for node in pairs[0]]
    if expecting == [False, True]:
        return [("expected", right), ("actual", left)]
    if expecting == [True, False]:
        return [("expected", left), ("actual", right)]
    return [("left", left), ("right", right)]


def comparison(entries):
    if compared and entries[-1] in compared[0]:
        return sides(compared[1], *entries[-1])
    for caller, (frame, _) in zip(entries, entries[1:]):
        if frame.f_code.co_name in EQUALITIES and "__unittest" in frame.f_globals:
            return sides([frame.f_locals["first"], frame.f_locals["second"]], *caller)
    return []


def stop(test, function, error):
    global current
    py_db = pydevd_constants.get_global_debugger()
    kind, value, trace = error
    entries = list(traceback.walk_tb(trace))
    own = [entry for entry in entries if py_db and py_db.in_project_scope(entry[0])]
    if not own or py_db.pydb_disposed:
        return
    frame, line = next((entry for entry in own if entry[0].f_code.co_name == function), own[0])
    details = [("test", test), *(comparison(entries) if isinstance(value, AssertionError) else [])]
    current = {
        "code": kind.__name__,
        "message": shown(value, str),
        "details": [{"label": label, "value": text} for label, text in details],
        "function": frame.f_code.co_name,
        "line": line,
    }
    # The runner's part of a subtest's traceback would list the test a second time, at its `with`.
    while trace.tb_frame is not own[0][0]:
        trace = trace.tb_next
    # While it is traced, the thread would stop again in any function that runs from here, such as a local's __repr__.
    py_db.disable_tracing()
    try:
        frames = {id(each): each for each, _ in entries}
        py_db.do_stop_on_unhandled_exception(threading.current_thread(), own[-1][0], frames, (kind, value, trace))
    finally:
        current = None
        py_db.enable_tracing()


def announce_runner():
    event = {"type": "event", "event": "ringside/runnerBegan", "body": {}}
    pydevd_constants.get_global_debugger().writer.add_command(NetCommand(CMD_RETURN, 0, event, is_json=True))


def pytest_load_initial_conftests(early_config, args):
    """pytest-cov would take the place of the debugger's tracing, and no breakpoint would stop."""
    if getattr(early_config.known_args_namespace, "cov_source", None):
        early_config.known_args_namespace.no_cov = True
        args.append("--no-cov")
    yield


# What pytest.hookimpl would set. This module loads before pytest, and without it too.
pytest_load_initial_conftests.pytest_impl = {"hookwrapper": True}


def pytest_configure(config):
    announce_runner()
    # pytest-xdist's workers would not have this module.
    if hasattr(config.option, "numprocesses"):
        config.option.numprocesses, config.option.dist, config.option.tx = 0, "no", []


def pytest_assertrepr_compare(op, left, right):
    global compared
    compared = (list(traceback.walk_stack(sys._getframe())), (left, right)) if op == "==" else None


def pytest_timeout_set_timer(item, settings):
    """pytest-timeout's clock would run on at a stop."""
    return True


pytest_timeout_set_timer.pytest_impl = {"optionalhook": True, "tryfirst": True}


def pytest_runtest_logstart(nodeid):
    global running
    running = nodeid


def pytest_runtest_logfinish():
    global compared, running
    compared = running = None


def pytest_exception_interact(node, call, report):
    error = call.excinfo.value
    # What a test file raised when it was imported comes wrapped.
    if type(error).__name__ == "CollectError":
        error = error.__cause__ or error
    if report.failed:
        stop(node.nodeid, getattr(node, "originalname", None), (type(error), error, error.__traceback__))


def add_failure(original, result, test, error):
    stop(test.id(), getattr(test, "_testMethodName", None), error)
    return original(result, test, error)


def add_subtest(original, result, test, subtest, error):
    if error:
        stop(subtest.id(), test._testMethodName, error)
    return original(result, test, subtest, error)


def start_run(original, result):
    announce_runner()
    return original(result)


def start_test(original, result, test):
    global running
    running = test.id()
    return original(result, test)


def stop_test(original, result, test):
    global running
    running = None
    return original(result, test)


def install(wrap):
    wrap(unittest.TestResult, "startTestRun", start_run)
    wrap(unittest.TestResult, "startTest", start_test)
    wrap(unittest.TestResult, "stopTest", stop_test)
    wrap(unittest.TestResult, "addFailure", add_failure)
    wrap(unittest.TestResult, "addError", add_failure)
    wrap(unittest.TestResult, "addSubTest", add_subtest)
