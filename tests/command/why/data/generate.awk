# Writes a C program of random functions that check their arguments as drivers do.
#
#   awk -v seed=1 -v functions=10 -f generate.awk
#
# The line of each test ends in NOTE. Remove that for the program to trace; make the test store its
# line in `noted` for a program that prints the line of the test that decides each failing call.

function random(limit) {
	seed = (seed * 16807) % 2147483647
	return int(seed / 256) % limit
}

# A test for a variable that is one of 0 to 31 holds for few of them.
function condition(    names, name, kind, other) {
	split("a b c d r->x r->y", names)
	name = names[1 + random(6)]
	do other = names[1 + random(6)]; while (other == name)
	kind = random(7)
	if (kind == 0) return name " == " random(32)
	if (kind == 1) return name " > " (28 + random(3))
	if (kind == 2) return name " < " (1 + random(3))
	if (kind == 3) return "!(" name " & " (15 + 8 * random(3)) ")"
	if (kind == 4) return name " == " other
	if (kind == 5) return name " > LIMIT && " other " & 1"
	return name " == " random(32) " || " other " == " random(32)
}

function test(indent,    kind, error) {
	kind = style < 4 ? style : random(4)
	error = random(5) ? "-EINVAL" : "-EPERM"
	if (kind == 3)
		print indent "ret = " error ";"
	print indent "if (" condition() ")" (kind == 2 ? " {" : "") " NOTE"
	if (kind == 0)
		print indent "\treturn " error ";"
	else if (kind == 1)
		print indent "\tgoto invalid;"
	else if (kind == 2)
		print indent "\tret = " error ";\n" indent "\tgoto out;\n" indent "}"
	else
		print indent "\tgoto out;"
}

function statement(    kind) {
	kind = random(10)
	if (kind < 2) {
		print "\twork(" random(9) ");"
	} else if (kind == 2) {
		print "\tif (e & " 2 ^ random(3) ") {\n\t\twork(b);"
		test("\t\t")
		print "\t}"
	} else if (kind == 3) {
		print "\tfor (int i = 0; i < (e & 3); i++) {\n\t\twork(i);"
		test("\t\t")
		print "\t}"
	} else {
		test("\t")
	}
}

function write_function(number,    count) {
	style = random(6)
	print "APART int check" number "(int a, unsigned b, long c, int d, int e, struct record *r)\n{\n\tint ret;\n"
	for (count = 3 + random(6); count; count--)
		statement()
	print "\twork(a);\n\tret = 0;\n\tgoto out;\ninvalid:\n\tret = -EINVAL;\nout:"
	if (random(2))
		print "\tif (e & 8)\n\t\twork(d);"
	if (random(2))
		print "\tif (ret)\n\t\twork(e);"
	if (!random(3))
		print "\tif (e == 21) { NOTE\n\t\twork(0);\n\t\tret = -EIO;\n\t}"
	print "\treturn ret;\n}\n"
}

BEGIN {
	print "#include <errno.h>\n#include <stdio.h>\n#include <stdlib.h>\n"
	print "#define LIMIT 27\n#define APART __attribute__((noinline))\n"
	print "struct record {\n\tint x;\n\tunsigned char y;\n};\n"
	print "volatile int sink;\nint noted;\n\nAPART void work(int amount)\n{\n\tsink = amount;\n}\n"
	for (number = 0; number < functions; number++)
		write_function(number)
	print "int main(void)\n{\n\tfor (int i = 0; i < 100; i++) {"
	print "\t\tint v[7];\n\n\t\tfor (int k = 0; k < 7; k++)\n\t\t\tv[k] = rand() % 32;"
	for (number = 0; number < functions; number++) {
		print "\t\tif (check" number "(v[0], v[1], v[2], v[3], v[4], &(struct record){ v[5], v[6] }) && noted)"
		print "\t\t\tprintf(\"%d\\n\", noted);"
	}
	print "\t}\n}"
}
