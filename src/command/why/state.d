/*
 * What the clauses that script.c writes for dowse why have in common. Clauses that are added while
 * it runs can have no variables of their own.
 *
 * A watch sends a record only when it goes in its one direction, so a call that succeeds mostly
 * sends none.
 */
self int64_t call[int64_t, uint64_t]; /* the state of an open call, by function and frame */
self uint64_t last[int64_t];          /* the frame of a function's last call */
self uint64_t kept[int64_t];          /* a value that is dead by the time of its test */
self uint64_t kept_in[int64_t];       /* and the frame that it belongs to */
self int64_t inside;                  /* how many calls that were asked about are open */
self int64_t reported;                /* the system call passed an error on in some other way */

this int64_t state; /* of the call at hand */
this int64_t value; /* its result */
this int64_t kept;

int64_t run; /* of the command, from 0 */
