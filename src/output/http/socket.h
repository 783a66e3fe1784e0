/* The socket of --listen. */
#pragma once

#include "base/error.h"
#include "base/text.h"

/*
 * Listens on PORT, which is on loopback, or on HOST:PORT or [HOST]:PORT. Port 0 is any that is
 * free. Appends the address that it got to `bound`.
 */
MUST_USE struct error *listening_socket_open(const char *address, int *fd, struct text *bound);
