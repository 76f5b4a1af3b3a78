"""What the tests ask workers to do."""

import ctypes
import os
import re
import time
from pathlib import Path

import psutil

from pipeline.workers import heartbeat

_done = 0


def obey(order):
    match order:
        case "hang":
            re.match(r"(a+)+$", "a" * 99 + "b")  # in C code, holding the interpreter's lock
        case "segfault":
            ctypes.string_at(0)
        case "exit":
            os._exit(3)
        case "raise":
            raise ValueError("bad page")
        case "gorge":
            bytearray(8 * 2**30)
        case "hold_memory":
            buffer = b"x" * (200 * 2**20)
            time.sleep(60)
            return len(buffer)
        case "print":
            print("noise")
    return order


def beat(times):
    for _ in range(times):
        time.sleep(0.25)
        heartbeat()
    return times


def wear_out(item):
    global _done
    _done += 1
    if _done == 3:
        os.abort()
    return item


def slow_square(number):
    time.sleep(0.05)
    return number * number, os.getppid()


def announce_and_hang(path):
    Path(path).write_text(str(os.getpid()))
    obey("hang")


def process_id(_):
    return os.getpid()


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def read_or_misbehave(file):
    """As a parser would that hangs on hang.txt, or crashes on segfault.txt."""
    from pipeline.reading.files import read_file

    obey(Path(file.name).stem)
    return read_file(file)
