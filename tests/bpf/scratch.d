/*
 * Scratch memory outlives its clause only where a this-> pointer carries it on.
 *
 * test-flags: -q -x scratchsize=16
 * test-command: calls 3
 */
syscall::getppid:entry /pid == $target/
{
	this->first = (long *)alloca(8);
	*this->first = ++turn;
}

syscall::getppid:entry /pid == $target/
{
	this->second = (long *)alloca(8);
	*this->second = 10 * turn;
}

syscall::getppid:entry /pid == $target && *this->first/
{
	printf("%d %d\n", *this->first, *this->second);
}

/* Each of these has all the room to itself. */
END { this->whole = (char *)alloca(16); }
END { this->whole = (char *)alloca(16); printf("%d\n", this->whole[15]); }
