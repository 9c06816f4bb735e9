# Does whichever of these things its first argument names.
import multiprocessing
import os
import subprocess
import sys
import threading
import time


def work(number):
    print("child", number, flush=True)


def spawned():
    subprocess.run([sys.executable, __file__, "worker"], check=True)
    print("parent done")


def worker():
    work(7)


def pooled(method):
    child = multiprocessing.get_context(method).Process(target=work, args=[7])
    child.start()
    child.join()
    print("parent done")


def leave():
    sys.exit(3)


def cross(mine, theirs, met, who):
    with mine:
        met.wait()
        print("met")
        theirs.acquire()


def deadlock():
    first, second, met = threading.Lock(), threading.Lock(), threading.Barrier(2)
    threading.Thread(target=cross, args=[second, first, met, ["other"]], daemon=True).start()
    cross(first, second, met, ["main"])


def large():
    numbers = list(range(1_000_000))
    table = dict.fromkeys(numbers, work)
    text = "x" * 5_000_000
    callback = work
    raise ValueError(len(table) + len(text), callback.__name__)


def flood():
    for _ in range(100):
        sys.stdout.write(("y" * 999 + "\n") * 1000)
    print("flood done")


def surroundings():
    print(sys.prefix, os.environ.get("PYTHONPATH"), getattr(sys, "customized", None))


def tick(count):
    print("tick", count, os.getpid(), flush=True)


def forever():
    for count in range(6000):
        tick(count)
        time.sleep(0.02)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
