/*
 * A script's own providers: state, a condition, a translator, an alternative, and one on another.
 *
 * test-flags: -q
 * test-command: calls 7
 * test-where: anywhere
 */

typedef struct tally {
	int number;
	string parity;
} tally_t;

translator tally_t < int n > {
	number = n;
	parity = n % 2 ? "odd" : "even";
};

int calls;

provider rhythm {
	probe third-call(string name, int n) : (tally_t *n, string name);
	probe unused();

	for third-call {
		rawtp:::no_such_tracepoint { fire third-call("wrong", 0); }
	} else {
		syscall::getppid:entry /pid == $target/ { calls++; }
		syscall::getppid:entry /pid == $target && calls % 3 == 0/ { fire third-call(probefunc, calls); }
	}

	for unused {
		BEGIN { printf("an unused source ran\n"); }
	}
};

provider echo {
	probe again(int);

	for again {
		rhythm:::third-call
		{
			for (this->i = 0; this->i < 2; this->i++)
				fire again(args[0]->number * 10 + this->i);
		}
	}
};

rhythm:::third-call { printf("%s:%s %s %d %s %d\n", probeprov, probename, args[1], args[0]->number, args[0]->parity, arg1); }
echo:::again { printf("%s %d\n", probename, args[0]); }
