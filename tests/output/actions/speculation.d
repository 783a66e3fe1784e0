/*
 * Only what is committed comes out, and it comes out at the commit.
 *
 * test-flags: -q -x nspec=2 -x droptags
 * test-stderr: [DTRACEDROP_SPECUNAVAIL] 1 failed speculation (no speculative buffer available)
 */
BEGIN { kept = speculation(); thrown = speculation(); printf("third %d\n", speculation()); }
BEGIN { speculate(kept); printf("kept 1\n"); }
BEGIN { speculate(thrown); printf("thrown\n"); }
BEGIN { speculate(kept); printf("kept 2\n"); }
BEGIN { printf("before\n"); }
BEGIN { discard(thrown); }
BEGIN { commit(kept); }
BEGIN { printf("after\n"); exit(0); }
