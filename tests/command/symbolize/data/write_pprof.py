"""write_pprof.py PATH BUILD-ID START LIMIT OFFSET ADDRESS...: a profile as another producer writes it.

It has one stack of a process's own addresses and no names, and fields that Dowse has no use for.
"""
import sys


def varint(number):
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + varint(number >> 7)


def field(number, value):
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def message(*values):
    return b"".join(field(number, value) for number, value in enumerate(values, 1) if value)


def string(text):
    strings.append(text)
    return len(strings) - 1


strings = [""]
path, build_id = sys.argv[1:3]
start, limit, offset, *addresses = (int(word, 16) for word in sys.argv[3:])
ids = range(1000, 1000 + len(addresses))
sys.stdout.buffer.write(b"".join([
    field(1, message(string("objects"), string("count"))),
    field(1, message(string("space"), string("bytes"))),
    field(2, message(b"".join(map(varint, ids)), varint(3) + varint(4096),
                     message(string("size"), 0, 512, string("bytes")))),
    field(3, message(7, start, limit, offset, string(path), string(build_id))),
    *(field(4, message(id, 7, address)) for id, address in zip(ids, addresses)),
    field(13, string("a comment")),
    field(999, b"a field of the future"),
    *(field(6, text.encode()) for text in strings),
]))
