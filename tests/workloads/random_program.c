/*
 * Usage: random_program SEED CLAUSES [copyout]
 *
 * Prints a valid D program that uses every kind of statement, variable, subroutine, action and
 * aggregation at random. It needs -w and -c. Its clauses run only in the target, and what would
 * change the system stands behind a variable that is never set. A kernel in lockdown refuses
 * copyout() even so, which is why that must be asked for.
 */
#include <string.h>

#include "generator.h"

enum {
	DEEPEST_EXPRESSION = 4,
	DEEPEST_STATEMENT = 3,
	MOST_STATEMENTS = 8,
	MOST_LOOPS = 100, /* what the manual promises for one probe */
};

struct program {
	struct generator generator;
	unsigned names; /* how many variables and aggregations there are of each kind */
	bool copyout;
	unsigned nesting, loops, all_loops, deepest_loop;
};

static const char *const prologue =
	"struct pair { char tag; long number; unsigned bits : 5; int more : 19; char text[12]; };\n"
	"struct whole { struct pair pair; short list[4]; string name; union { int i; char c[4]; }; "
	"};\n"
	"translator struct pair < int n > { tag = n; number = n * 2L; bits = n; text = lltostr(n); "
	"};\n"
	"inline int twice[long n] = n + n;\n"
	"inline string either(int n, string a, string b) = n ? a : b;\n"
	"int never, table[16]; self int ticket; this int turn1, turn2, turn3; this struct pair "
	"*cell;\n"
	"struct whole whole; this struct whole whole; self struct whole whole;\n"
	"BEGIN { @all = count(); @keyed[\"\", 0] = sum(0); @spread = quantize(0); }\n";

/* Printed once for each name. */
static const char *const declarations = "int i#; uint64_t u#; char c#; self long i#; self short "
					"h#; this unsigned i#; long a#[int];\n"
					"int k#[string, long]; self int a#[struct pair]; string "
					"s#; self string s#; this string s#;\n"
					"string t#[int]; struct pair p#; self struct pair p#; this "
					"struct pair p#; struct pair q#[int];\n";

static const char *const probes[] = {
	"BEGIN",
	"END",
	"ERROR",
	"BEGIN, END",
	"tick-1s",
	"profile-97",
	"syscall:::entry",
	"syscall:::return",
	"syscall::read:entry",
	"syscall::openat:entry, syscall::close:return",
	"syscall::m*:entry, profile-97",
};

static const char *const integer_places[] = {
	"i$n",
	"u$n",
	"c$n",
	"self->i$n",
	"self->h$n",
	"this->i$n",
	"p$n.number",
	"this->p$n.bits",
	"self->p$n.more",
	"whole.pair.tag",
	"this->whole.i",
	"self->whole.list[2]",
	"table[3]",
};

static const char *const keyed_integer_places[] = {
	"a$n[$i]",
	"k$n[$s, $i]",
	"self->a$n[$p]",
	"q$n[$i].number",
	"q$n[$i].bits",
	"table[$i & 15]",
	"whole.list[$i & 3]",
	"this->p$n.text[$i & 7]",
	"self->whole.c[$i & 3]",
};

static const char *const plain_integers[] = {
	"$I",
	"$I",
	"$I",
	"$I",
	"$k",
	"$k",
	"$k",
	"pid",
	"tid",
	"ppid",
	"uid",
	"gid",
	"cpu",
	"cgroup",
	"errno",
	"id",
	"epid",
	"timestamp",
	"vtimestamp",
	"walltimestamp",
	"arg0",
	"arg1",
	"arg2",
	"arg5",
	"arg9",
	"caller",
	"stackdepth",
	"ucaller",
	"ustackdepth",
	"uregs[R_PC]",
	"rand()",
	"curthread->tgid",
	"curthread->real_parent->se.vruntime",
	"curthread->in_execve",
	"curpsinfo->pr_pgid",
	"curlwpsinfo->pr_sname",
	"curcpu->cpu_id",
	"sizeof(struct whole)",
};

static const char *const integers[] = {
	"($i + $i)",
	"($i - $i)",
	"($i * $i)",
	"($i / ($i | $I))",
	"($i % (1 | $i))",
	"($i & $i)",
	"($i | $i)",
	"($i ^ $i)",
	"($i << $i)",
	"($i >> $i)",
	"($i < $i)",
	"($i == $i)",
	"($i >= $i)",
	"($i && $i)",
	"($i || $i)",
	"($i ^^ $i)",
	"!$i",
	"~$i",
	"(- $i)",
	"($i ? $i : $i)",
	"($i, $i)",
	"(char)$i",
	"(uint16_t)$i",
	"(uint64_t)$i",
	"($I = $i)",
	"($I += $i)",
	"($I++)",
	"(--$I)",
	"($s == $s)",
	"($s != \"\")",
	"($s < $s)",
	"($s == NULL)",
	"($s)[$i & 7]",
	"strlen($s)",
	"index($s, $s)",
	"index($s, $s, $i)",
	"rindex($s, $s)",
	"rindex($s, $s, $i)",
	"strtoll($s)",
	"strtoll($s, $i)",
	"htons($i)",
	"ntohl($i)",
	"htonll($i)",
	"progenyof($i)",
	"getmajor($i)",
	"getminor($i)",
	"twice[$i]",
	"$p.number",
	"$p.more",
	"*(int *)$a",
	"((struct pair *)$a)->bits",
	"*(userland char *)$i",
	"mutex_owned(&curthread->signal->cred_guard_mutex)",
	"rw_read_held($a)",
	"fds[$i].fi_offset",
};

static const char *const string_places[] = {
	"s$n", "self->s$n", "this->s$n", "t$n[$I]", "whole.name", "self->whole.name",
};

static const char *const plain_strings[] = {
	"$S",
	"$S",
	"$S",
	"\"\"",
	"\"a\"",
	"\"/usr/../lib//x.so\"",
	"\"some words, to be taken apart\"",
	"execname",
	"probeprov",
	"probemod",
	"probefunc",
	"probename",
	"execargs",
	"cwd",
	"stringof(curthread->comm)",
	"stringof(p$n.text)",
	"curpsinfo->pr_psargs",
};

static const char *const strings[] = {
	"strjoin($s, $s)",
	"substr($s, $i)",
	"substr($s, $i, $i)",
	"strchr($s, $i)",
	"strrchr($s, $i)",
	"strstr($s, $s)",
	"strtok($s, $s)",
	"strtok(NULL, $s)",
	"basename($s)",
	"dirname($s)",
	"cleanpath($s)",
	"lltostr($i)",
	"lltostr($i, $i)",
	"toupper($s)",
	"tolower($s)",
	"copyinstr($i)",
	"copyinstr($i, $i)",
	"stringof($a)",
	"inet_ntoa($a)",
	"inet_ntoa6($a)",
	"inet_ntop($i, $a)",
	"link_ntop($i, $a)",
	"($i ? $s : $s)",
	"($S = $s)",
	"($s + ($i & 3))",
	"either($i, $s, $s)",
	"fds[$i].fi_pathname",
	"fds[$i].fi_mount",
	"d_path(&curthread->fs->root)",
};

static const char *const pair_places[] = { "p$n", "self->p$n", "this->p$n", "q$n[$I]",
					   "whole.pair" };

static const char *const pairs[] = { "($i ? $p : $p)", "($P = $p)", "(*(struct pair *)$a)",
				     "($P = xlate <struct pair> ($i))" };

static const char *const addresses[] = {
	"(void *)curthread", "(void *)&table[4]", "(void *)$i",     "alloca(32)",
	"alloca($i & 63)",   "copyin($i, 32)",    "copyin($i, $I)", "(void *)$s",
};

static const char *const simple_statements[] = {
	"$I = $i;",
	"$I = $i;",
	"$I++;",
	"$I *= $i;",
	"$I >>= $i;",
	"$I = 0;",
	"$S = $s;",
	"$S = $s;",
	"$S = NULL;",
	"$P = $p;",
	"self->p$n = 0;",
	"p$n.text = $s;",
	"this->whole = whole;",
	"self->whole = this->whole;",
	"this->cell = alloca(sizeof(struct pair)); this->cell->more = $i; *this->cell = $p;",
	"bcopy($a, alloca(16), $i);",
	"copyinto($i, $i, alloca(16));",
	"$r",
	"$r",
	"$r",
	"@c$n = count();",
	"@n$n[$i] = count();",
	"@s$n[$s] = sum($i);",
	"@a$n[$s, (long)$i, $s] = avg($i);",
	"@m$n[$p] = min($i);",
	"@x$n = max($i);",
	"@d$n[probefunc] = stddev($i);",
	"@q$n[$s] = quantize($i);",
	"@w$n = quantize($i, $i);",
	"@l$n[$i] = lquantize($i, -10, 100, 7);",
	"@g$n = llquantize($i, 10, 0, 4, 20, $i);",
	"@k$n[stack(4), func(caller), mod($i)] = count();",
	"@u$n[ustack(4), ufunc($i), umod(ucaller)] = count();",
	"@all = count(); @keyed[$s, $i] = sum($i); @spread = quantize($i);",
	"printa(@all); clear(@all);",
	"printa(\"%s %d %@d\\n\", @keyed); trunc(@keyed, $i);",
	"normalize(@spread, $i | 1); denormalize(@spread);",
	"self->ticket = speculation();",
	"discard(self->ticket);",
	"if (never) exit($i);",
	"if (never) { $d }",
};

static const char *const records[] = {
	"printf(\"%d\\n\", $i);",
	"printf(\"%s %x %*s\\n\", $s, $i, $i & 7, $s);",
	"printf(\"%a %A %Y\\n\", $i, $i, $i);",
	"trace($i);",
	"trace($s);",
	"trace($p);",
	"print($p);",
	"print((struct pair *)$a);",
	"print(curlwpsinfo);",
	"tracemem($a, 24);",
	"tracemem($a, 40, $i);",
	"stack();",
	"ustack(3);",
	"sym($i);",
	"uaddr($i);",
};

static const char *const destructive[] = {
	"raise($i);",           "stop();",      "system(\"true %s\", $s);",
	"freopen(\"%s\", $s);", "ftruncate();", "setopt($s, $s);",
};

static const char *const user_writes[] = { "copyout($a, $i, $i);", "copyoutstr($s, $i, $i);" };

static const char *const branches[] = {
	"if ($i) {\n$b}",
	"if ($i) {\n$b} else {\n$b}",
	"if ($i) { $x } else if ($i) { $x } else { $x }",
};

static const char *const loops[] = {
	"for ($t = 0; $t < 3; $t++) {\n$l}",
	"$t = 4; while ($t-- > 0 && $i) {\n$l}",
};

static const char *const bodies[] = {
	"$b",
	"$b",
	"$b",
	"$b",
	"$b",
	"$b",
	"$b",
	"$b",
	"",
	"speculate(self->ticket); $r $r\n",
	"commit(self->ticket);\n",
};

static bool goes_deeper(struct program *program)
{
	unsigned depth =
		program->generator.depth - MIN(program->generator.depth, program->nesting * 2 + 2);

	return depth < below(&program->generator, DEEPEST_EXPRESSION + 1);
}

static void print_statement(struct program *program)
{
	struct generator *generator = &program->generator;

	if (program->loops && !below(generator, 8)) {
		expand(generator, below(generator, 2) ? "if ($i) break;" : "if ($i) continue;");
	} else if (program->nesting < DEEPEST_STATEMENT && !below(generator, 6)) {
		bool is_loop = program->all_loops < MOST_LOOPS &&
			       program->loops < program->deepest_loop && below(generator, 5) < 2;

		program->all_loops += is_loop;
		program->nesting++;
		expand(generator, is_loop ? PICK(generator, loops) : PICK(generator, branches));
		program->nesting--;
	} else {
		EXPAND_ONE_OF(generator, simple_statements);
	}
}

static void print_block(struct program *program, bool is_loop)
{
	program->loops += is_loop;
	for (unsigned count =
		     1 + below(&program->generator, MOST_STATEMENTS / (1 + program->nesting));
	     count; count--)
		expand(&program->generator, "$x\n");
	program->loops -= is_loop;
}

/* A capital letter stands for a place that can be assigned to. */
static void fill_value(struct program *program, char letter)
{
	struct generator *generator = &program->generator;
	bool deeper = goes_deeper(program);

	if (letter == 'i')
		expand(generator,
		       deeper ? PICK(generator, integers) : PICK(generator, plain_integers));
	else if (letter == 'I')
		expand(generator, deeper ? PICK(generator, keyed_integer_places)
					 : PICK(generator, integer_places));
	else if (letter == 's')
		expand(generator,
		       deeper ? PICK(generator, strings) : PICK(generator, plain_strings));
	else if (letter == 'S')
		EXPAND_ONE_OF(generator, string_places);
	else if (letter == 'p' && deeper)
		EXPAND_ONE_OF(generator, pairs);
	else if (letter == 'a')
		EXPAND_ONE_OF(generator, addresses);
	else
		EXPAND_ONE_OF(generator, pair_places);
}

static void fill(struct generator *generator, char letter)
{
	static const char *const constants[] = {
		"0", "1", "2", "10", "16", "(-1)", "255", "4096", "0x80000000", "(-5000000000)"
	};
	struct program *program = CONTAINER_OF(generator, struct program, generator);

	switch (letter) {
	case 'n':
		printf("%u", below(generator, program->names));
		break;
	case 'k':
		EXPAND_ONE_OF(generator, constants);
		break;
	case 't':
		printf("this->turn%u", program->nesting);
		break;
	case 'x':
		print_statement(program);
		break;
	case 'b':
	case 'l':
		print_block(program, letter == 'l');
		break;
	case 'r':
		EXPAND_ONE_OF(generator, records);
		break;
	case 'd':
		expand(generator, program->copyout && below(generator, 2)
					  ? PICK(generator, user_writes)
					  : PICK(generator, destructive));
		break;
	default:
		fill_value(program, letter);
	}
}

static void declare(unsigned number)
{
	for (const char *at = declarations; *at; at++) {
		if (*at == '#')
			printf("%u", number);
		else
			putchar(*at);
	}
}

/* The manual promises this much nesting of loops, whatever is in them. */
static void print_clause(struct program *program)
{
	struct generator *generator = &program->generator;
	const char *description = PICK(generator, probes);

	program->deepest_loop = strcmp(description, "ERROR") ? 2 : 0;
	printf("%s /pid == $target", description);
	expand(generator, below(generator, 2) ? "/ {\n" : " && $i/ {\n");
	EXPAND_ONE_OF(generator, bodies);
	puts("}");
}

int main(int argc, char **argv)
{
	static const unsigned string_sizes[] = { 256, 256, 256, 7, 64, 1000, 4096 };

	if (argc != 3 && argc != 4)
		return 2;

	unsigned clauses = strtoul(argv[2], NULL, 0);
	struct program program = { { strtoull(argv[1], NULL, 0), .fill = fill },
				   1 + clauses / 16,
				   argc == 4 };

	printf("#pragma D option strsize=%u\n%s", PICK(&program.generator, string_sizes), prologue);
	for (unsigned i = 0; i < program.names; i++)
		declare(i);
	while (clauses--)
		print_clause(&program);
	return 0;
}
