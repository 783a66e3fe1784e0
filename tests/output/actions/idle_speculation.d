/*
 * speculate() ends its clause unless the speculation is in use.
 *
 * test-flags: -q
 */
BEGIN { ended = speculation(); held = speculation(); discard(ended); }
BEGIN { before++; speculate(0); after++; printf("none %d\n", 1 / (before - 1)); }
BEGIN { before++; if (before) speculate(ended); after++; printf("ended\n"); }
BEGIN { before++; speculate(held); after++; printf("held\n"); }
BEGIN { commit(held); }
BEGIN { printf("%d %d\n", before, after); exit(0); }
