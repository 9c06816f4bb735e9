import queue
import threading

lock = threading.Lock()


def take():
    with lock:
        pass


def spin():
    while True:
        abs(1)


lock.acquire()
for work in (take, spin):
    threading.Thread(target=work).start()
queue.Queue().get()
