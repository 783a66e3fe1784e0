/*
 * The checked tree: what lang/ hands to compile/. Nothing in it can be wrong or implicit. Inlines,
 * translators, macros, enumerators, sizeof and kernel symbols are gone, every conversion is a
 * node, and pointer arithmetic is already scaled.
 */
#pragma once

#include "probe/probe.h"
#include "record/aggregation.h"

struct position {
	const char *file;
	uint32_t line, column;
};

enum variable_scope {
	SCOPE_GLOBAL,
	SCOPE_THREAD,
	SCOPE_CLAUSE,
	SCOPE_GOROUTINE, /* to compile/, an associative array like any other */
};

struct variable {
	const char *name;
	uint32_t index; /* in program->variables */
	enum variable_scope scope;
	const struct type *type;
	type_list keys;       /* empty unless it is an associative array */
	bool carries_scratch; /* a this-> pointer into scratch memory, from one clause to another */
};

/* Built-in variables and subroutines. Arguments arrive converted to the types shown. */
enum builtin {
	BUILTIN_PID,
	BUILTIN_TID,
	BUILTIN_UID,
	BUILTIN_GID,
	BUILTIN_CPU,
	BUILTIN_CGROUP, /* uint64_t: the cgroup v2 ID */
	BUILTIN_CURTHREAD,
	BUILTIN_EXECNAME,
	BUILTIN_ERRNO,
	BUILTIN_TIMESTAMP,
	BUILTIN_VTIMESTAMP,
	BUILTIN_WALLTIMESTAMP,
	BUILTIN_ID,
	BUILTIN_EPID,
	BUILTIN_PROBEPROV,
	BUILTIN_PROBEMOD,
	BUILTIN_PROBEFUNC,
	BUILTIN_PROBENAME,
	BUILTIN_CALLER,
	BUILTIN_STACKDEPTH,
	BUILTIN_UCALLER,
	BUILTIN_USTACKDEPTH,

	BUILTIN_STACK,       /* (); the frame count is in the result's type */
	BUILTIN_BRANCHES,    /* () */
	BUILTIN_USTACK,      /* () */
	BUILTIN_JSTACK,      /* () */
	BUILTIN_KERNEL_NAME, /* (uint64_t): sym, func and mod, told apart by the result's type */
	BUILTIN_USER_NAME,   /* (uint64_t): usym, ufunc, umod and uaddr */

	BUILTIN_STRLEN,     /* (string) */
	BUILTIN_STRJOIN,    /* (string, string) */
	BUILTIN_SUBSTR,     /* (string, int [, int]) */
	BUILTIN_INDEX,      /* (string, string [, int]) */
	BUILTIN_RINDEX,     /* (string, string [, int]) */
	BUILTIN_STRCHR,     /* (string, char) */
	BUILTIN_STRRCHR,    /* (string, char) */
	BUILTIN_STRSTR,     /* (string, string) */
	BUILTIN_STRTOK,     /* (string, string) */
	BUILTIN_BASENAME,   /* (string) */
	BUILTIN_DIRNAME,    /* (string) */
	BUILTIN_CLEANPATH,  /* (string) */
	BUILTIN_LLTOSTR,    /* (int64_t [, int]) */
	BUILTIN_STRTOLL,    /* (string [, int]) */
	BUILTIN_TOUPPER,    /* (string) */
	BUILTIN_TOLOWER,    /* (string) */
	BUILTIN_INET_NTOA,  /* (pointer) */
	BUILTIN_INET_NTOA6, /* (pointer [, int strict]) */
	BUILTIN_INET_NTOP,  /* (int, pointer) */
	BUILTIN_LINK_NTOP,  /* (int, pointer) */

	BUILTIN_ALLOCA,     /* (size_t) */
	BUILTIN_BCOPY,      /* (pointer from, pointer to, size_t) */
	BUILTIN_COPYIN,     /* (uintptr_t, size_t) */
	BUILTIN_COPYINSTR,  /* (uintptr_t [, size_t]) */
	BUILTIN_COPYINTO,   /* (uintptr_t, size_t, pointer) */
	BUILTIN_COPYOUT,    /* (pointer, uintptr_t, size_t) */
	BUILTIN_COPYOUTSTR, /* (string, uintptr_t, size_t) */

	BUILTIN_NETWORK_ORDER, /* (an integer of the result's type): htons, ntohl and the rest */
	BUILTIN_RAND,
	BUILTIN_SPECULATION,
	BUILTIN_DROP_WAIT,
	BUILTIN_RAISE, /* (int); stop() is raise(SIGSTOP) */

	/* These walk kernel structures, whose offsets compile/ takes from the type store. */
	BUILTIN_EXECARGS,
	BUILTIN_CGROUPPATH,
	BUILTIN_CONTAINERID,
	BUILTIN_PODUID,
	BUILTIN_PID_NUMBER, /* (struct pid *): as our pid namespace numbers it */
	BUILTIN_PROGENYOF,  /* (pid_t[, task]) */
	BUILTIN_D_PATH,     /* (struct path *) */
	BUILTIN_USER_CODE,  /* (device, inode, page): see probe/user_variable.h */
	BUILTIN_INCGROUP,   /* (uint64_t[, task]) */

	/* A clause whose predicate has one of these is not held back by a scope. */
	BUILTIN_IN_SCOPE,  /* ([struct cgroup *]) */
	BUILTIN_ANY_SCOPE, /* always 1 */

	BUILTIN_COUNT,
};

/* Both operands have the result's type, and its signedness decides; a shift's count is free. */
enum binary_op {
	OP_ADD,
	OP_SUBTRACT,
	OP_MULTIPLY,
	OP_DIVIDE,
	OP_REMAINDER,
	OP_AND,
	OP_OR,
	OP_XOR,
	OP_SHIFT_LEFT,
	OP_SHIFT_RIGHT,
	/* These give an int. Their operands are two scalars of one type, or two strings. */
	OP_EQUAL,
	OP_NOT_EQUAL,
	OP_LESS,
	OP_LESS_EQUAL,
	OP_GREATER,
	OP_GREATER_EQUAL,
};

/*
 * -x is 0 - x, ~x is x ^ -1, !x is x == 0, and a ^^ b is (a != 0) != (b != 0). A condition is any
 * scalar. An lvalue stands for its value wherever a place is not wanted.
 */
enum expr_kind {
	EXPR_INTEGER,  /* `integer`, extended as its type says; of other types, NULL or zeros */
	EXPR_STRING,   /* `string` */
	EXPR_ARGUMENT, /* the probe's argument number `integer`, as a 64-bit scalar */
	EXPR_USER_REGISTER, /* the one at offset `integer` in struct pt_regs */
	EXPR_NAMED,         /* what the probe knows as `string`: see probe/named.h */
	EXPR_BUILTIN,       /* builtin(operands...) */

	EXPR_VARIABLE,    /* lvalue: variable[operands...] */
	EXPR_DEREFERENCE, /* lvalue: *operand. Its type says how much is read */
	EXPR_MEMBER,      /* lvalue: operand.member, for any struct-valued operand */
	EXPR_ELEMENT, /* lvalue: operand[operand], of an array or a string; bounds are checked */
	EXPR_ADDRESS, /* &lvalue. An array or a string decays to a pointer this way too */

	/* Scalar to scalar; or to a string from a pointer, an integer or an array of characters. */
	EXPR_CONVERT,
	EXPR_BINARY,      /* operand op operand */
	EXPR_LOGICAL_AND, /* two conditions */
	EXPR_LOGICAL_OR,
	EXPR_CONDITIONAL, /* a condition, and two operands of the result's type */
	EXPR_SEQUENCE,    /* all operands in order; the value is the last one's */

	/*
	 * lvalue = operand, which has the lvalue's type, except that a string may be assigned to an
	 * array of characters. In `x += 1` and `x++` the operand reads x through EXPR_OLD_VALUE.
	 */
	EXPR_ASSIGN,
	EXPR_OLD_VALUE, /* of the lvalue of the nearest EXPR_ASSIGN that has `reads_old` */

	EXPR_LET,    /* evaluates operand 0 once, then gives operand 1 */
	EXPR_BOUND,  /* the value of operand 0 of the enclosing `let` */
	EXPR_STRUCT, /* a zeroed struct or union with each of `members` set, as by EXPR_ASSIGN */
};

typedef VEC(struct expr *) expr_list;

struct expr {
	enum expr_kind kind;
	const struct type *type;
	struct position position;
	expr_list operands;
	union {
		int64_t integer;
		const char *string;
		enum builtin builtin;
		const struct variable *variable;
		struct member member;
		const struct member *members; /* one for each operand */
		enum binary_op op;
		const struct expr *let;
		struct {
			bool reads_old;
			bool gives_old; /* postfix ++ and -- */
		};
	};
};

enum stmt_kind {
	STMT_EXPRESSION, /* operands[0] */
	STMT_ACTION,     /* `action`, with one operand for each of its fields */
	STMT_AGGREGATE,  /* aggregation[operands...] takes `value` and `weight` */
	STMT_IF,         /* if (condition) body else otherwise */
	STMT_LOOP,       /* for (; condition; step) body; the condition may be NULL */
	STMT_BREAK,
	STMT_CONTINUE,
	/* Runs the derived `probe`'s clauses on the operands. A condition says if it is in scope.
	 */
	STMT_FIRE,
};

typedef VEC(struct stmt *) stmt_list;

struct stmt {
	enum stmt_kind kind;
	struct position position;
	expr_list operands;

	struct action *action;
	const struct probe *probe;

	struct aggregation *aggregation;
	struct expr *value, *weight; /* int64_t; NULL where there is none */

	struct expr *condition;
	stmt_list body, otherwise, step;
};

/* A clause that reads args[] is checked anew for each list of argument types among its probes. */
struct clause {
	uint32_t number; /* its place among the clauses as written, from 0 */
	struct position position;
	probe_list probes;    /* each one once */
	bool may_gain_probes; /* after the start, as a library or a module is loaded */
	struct expr *predicate;
	stmt_list body; /* an empty clause has the default action here */
	bool is_source; /* it belongs to a provider that is declared in D */
};

struct program {
	VEC(struct clause *) clauses; /* in the order that they run */
	VEC(struct variable *) variables;
	VEC(struct aggregation *) aggregations;
	bool may_gain_clauses; /* while it runs */
};
