"""Threads that hash, wait, and load and unload a library, until the file `stop` exists."""
import _ctypes
import concurrent.futures
import hashlib
import os
import select
import signal


def digest(number):
    return hashlib.sha256(bytes(range(number)) * 100).hexdigest()[:8]


def wait():
    with select.epoll() as nothing:
        return nothing.poll(0.02)


def reload_library():
    _ctypes.dlclose(_ctypes.dlopen("libanl.so.1", os.RTLD_NOW))


signal.signal(signal.SIGCONT, lambda *_: print("SIGCONT"))
with concurrent.futures.ThreadPoolExecutor(4) as pool:
    while not os.path.exists("stop"):
        jobs = [pool.submit(wait), pool.submit(reload_library)]
        print(*pool.map(digest, range(4)), *(job.result() for job in jobs), flush=True)
