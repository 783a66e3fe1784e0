/*
 * Each fault ends its clause, discards that clause's output, and fires ERROR with its kind.
 *
 * test-flags: -q -x scratchsize=64 -x looplimit=5
 * test-stderr: invalid address (0x8)
 * test-stderr: divide-by-zero
 */
int table[4];
self string unset;

BEGIN { printf("lost\n"); trace(*(int *)8); }
BEGIN { zero = 0; trace(1 % zero); }
BEGIN { trace(table[zero + 4]); }
BEGIN { trace(table[zero - 1]); }
BEGIN { this->p = (char *)alloca(4); this->p[4] = 1; }
BEGIN { this->p = (char *)alloca(4); trace(this->p[-1]); }
BEGIN { this->p = alloca(60); this->p = alloca(8); }
BEGIN { trace(strlen(self->unset)); }
BEGIN { trace(copyinstr(zero)); }
BEGIN { while (1) turns++; }
BEGIN { printf("%d turns\n", turns); exit(0); }

ERROR
{
	printf("clause %d: %s\n", arg2,
	    arg4 == DTRACEFLT_BADADDR ? "address" :
	    arg4 == DTRACEFLT_DIVZERO ? "division" :
	    arg4 == DTRACEFLT_NOSCRATCH ? "scratch" :
	    arg4 == DTRACEFLT_BADINDEX ? strjoin("index ", lltostr(arg5)) : "other");
}
