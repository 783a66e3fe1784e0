/*
 * What the clauses that script.c writes for dowse why have in common. For each function that is
 * followed, self->callN[frame] holds the state of each open call. A watch sends a record only when
 * it goes in its one direction, so a call that succeeds mostly sends none.
 */
this int64_t state; /* of the call at hand */
this int64_t value; /* its result */
self int64_t inside; /* how many calls that were asked about are open */
