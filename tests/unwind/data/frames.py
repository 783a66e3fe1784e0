"""Calls getppid() from many kinds of place, and each time first prints its own account of the stack."""

import asyncio
import importlib
import os
import sys
import threading
import traceback


def describe(frame):
    for each, line in traceback.walk_stack(frame):
        code = each.f_code
        name = getattr(code, "co_qualname", code.co_name)
        print(f"python`{name} at {code.co_filename}:{line}")
    print("=", flush=True)
    return os.getppid


def mark(*_):
    return describe(sys._getframe())()


def generator():
    yield sorted([1], key=mark)


def delegate():
    yield from generator()


async def coroutine():
    await asyncio.sleep(0)
    mark()


async def awaiter():
    await coroutine()


class Größe:
    def __init__(self):
        mark()

    @property
    def 値(self):
        return [mark() for _ in range(1)]


def descend(depth):
    return descend(depth - 1) if depth else mark()


def raises():
    try:
        int("x")
    except ValueError:
        mark(
            1,
            2,
        )
    finally:
        mark()


def in_child():
    if not os.fork():
        mark()
        os._exit(0)
    os.wait()


def in_thread(target):
    thread = threading.Thread(target=target)
    thread.start()
    thread.join()


def in_generated_code():
    """Each code object is freed before the next is made, so addresses come again."""
    for number in range(20):
        source = "\n" * (number % 3 * 300) + f"def f{number}():\n mark()\nf{number}()"
        exec(compile(source, f"made{number:02}.py", "exec"), {"mark": mark})


def in_import():
    """The import system is frozen into the interpreter."""
    with open("imported.py", "w", encoding="utf-8") as module:
        module.write("import __main__\n__main__.mark()\n")
    sys.path.insert(0, os.getcwd())
    importlib.import_module("imported")


mark()
next(delegate())
asyncio.run(awaiter())
for _ in range(20):  # until the interpreter has specialised the calls
    assert Größe().値
descend(60)
raises()
in_thread(mark)
in_thread(in_child)
in_generated_code()
in_import()
