/*
 * A thread with a dead one's ID has none of its variables: of two calls, only the second sees any.
 *
 * test-flags: -q
 * test-command: same_id 40
 */
self string name;
self int number, array[int];

syscall::getppid:entry /ppid == $target/
{
	@calls = count();
	@names = sum(self->name != NULL);
	@numbers = sum(self->number);
	@elements = sum(self->array[7]);
	self->name = "set";
	self->number = self->array[7] = 1;
}

END { printa("%@d %@d %@d %@d\n", @calls, @names, @numbers, @elements); }
