/*
 * A fault discards what the clause's loops have recorded, but does not undo a commit.
 *
 * test-flags: -q -x looplimit=10
 * test-stderr: divide-by-zero
 */
int zero;

BEGIN { printf("lost\n"); for (i = 0; i < 2; i++) printf("lost\n"); trace(1 / zero); }
BEGIN { for (i = 2; i >= 0; i--) for (j = 0; j < 2; j++) printf("lost %d\n", 2 / i); }
BEGIN { while (1) printf("lost\n"); }
BEGIN { printf("kept"); for (i = 0; i < 3; i++) printf(" %d", i); printf("\n"); }
BEGIN { held = speculation(); }
BEGIN { speculate(held); for (i = 0; i < 2; i++) printf("lost\n"); trace(1 / zero); }
BEGIN { speculate(held); for (i = 0; i < 2; i++) printf("held %d\n", i); }
BEGIN { commit(held); i /= zero; }
BEGIN { exit(0); }
ERROR { for (k = 0; k < 1; k++) printf("fault in clause %d\n", arg2); }
