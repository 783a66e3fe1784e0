/*
 * trace() of a struct, tracemem() and rawbytes all show bytes.
 *
 * test-flags: -q -x strsize=8
 */
struct { char a, b; } pair;

BEGIN
{
	pair.a = 'x';
	pair.b = 1;
	trace(pair);

	this->p = (char *)alloca(20);
	this->p[0] = 'A';
	this->p[17] = 'Z';
	tracemem(this->p, 18);
	tracemem(this->p, 18, 1);
	tracemem(this->p + 16, 256, 2); /* only what is shown need be there */

	setopt("rawbytes");
	trace("ab");
	exit(0);
}
