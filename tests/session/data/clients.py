"""Ill-behaved clients of the test's own server: clients.py PORT KIND. Prints what each kind got."""
import collections
import socket
import sys


def connect(request, hangs_up=False):
    client = socket.socket()
    client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2048)
    client.connect(("127.0.0.1", int(sys.argv[1])))
    try:
        client.sendall(request)
        if hangs_up:
            client.shutdown(socket.SHUT_WR)
    except OSError:
        pass
    return client


def answer(client):
    whole = b""
    try:
        while part := client.recv(1 << 16):
            whole += part
    except ConnectionError:
        pass
    return whole


def status(client):
    return answer(client)[9:12].decode() or "closed"


def get(path):
    return connect(f"GET {path} HTTP/1.1\r\nHost: test\r\n\r\n".encode())


def malformed():
    for request in (b"\0\xff\x16\3\1 \r\n\r\n", b"GET /metrics HTTP/9.9\r\n\r\n",
                    b"GET /" + b"a" * 4000000 + b" HTTP/1.1\r\n\r\n",
                    b"GET /metrics HTTP/1.1\r\n" + b"A: b\r\n" * 1000000 + b"\r\n"):
        print("refused" if status(connect(request, hangs_up=b"HTTP" not in request)) != "200" else "served")
    for method in ("POST", "PUT", "DELETE"):
        print(status(connect(f"{method} /metrics HTTP/1.1\r\nHost: test\r\nContent-Length: {1 << 40}\r\n\r\n".encode())))


def slow():
    silent = [connect(b"GET /metr" * (n % 2)) for n in range(600)]
    print(status(get("/metrics")), status(silent[0]))


def deaf():
    unread = []
    for _ in range(40):
        unread.append(get("/metrics"))
        unread[-1].recv(1)
    whole = answer(get("/metrics"))
    print(whole[9:12].decode(), "cut" if len(answer(unread[0])) < len(whole) - 100 else "whole")


def crowd():
    clients = [get(sys.argv[3]) for _ in range(100)]
    print(*(f"{count} of {code}" for code, count in collections.Counter(map(status, clients)).items()))


globals()[sys.argv[2]]()
