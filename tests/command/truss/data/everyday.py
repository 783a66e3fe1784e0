"""Makes everyday system calls whose order and results do not depend on timing."""

import ctypes
import os
import select
import socket

os.getppid()
listener = socket.socket(socket.AF_UNIX)
listener.bind("listener")
listener.listen()
client = socket.socket(socket.AF_UNIX)
client.connect("listener")
server, _ = listener.accept()
os.unlink("listener")
client.sendmsg([b"ab", b"\x1b[0m\"\n"])
server.recvmsg(100)
os.writev(client.fileno(), [b"x" * 50, b"y"])
os.readv(server.fileno(), [bytearray(10), bytearray(100), bytearray(3)])
socket.socket().bind(("127.0.0.1", 0))
socket.socket(socket.AF_UNIX).connect_ex("\0dowse-none")
waiter = select.poll()
waiter.register(client, select.POLLOUT)
waiter.poll(0)

log = os.open("log", os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o640)
os.write(log, b"one line\n")
os.lseek(log, -4, os.SEEK_END)
os.stat("log")
os.rename("log", "older log")
os.symlink("older log", "link")
os.readlink("link")
os.access("link", os.R_OK)
os.unlink("link")
os.unlink("older log")
libc = ctypes.CDLL(None)
libc.open(b"log", os.O_WRONLY | os.O_APPEND)
libc.open(b"deep/" * 200, os.O_RDONLY)
libc.open(ctypes.c_void_p(8), os.O_RDONLY)
libc.personality(-1)
