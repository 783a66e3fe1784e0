/*
 * The syntax tree: a script as it was written, with no name resolved. The checker may read one
 * part many times: an inline at each use, and a clause for each list of argument types.
 */
#pragma once

#include "lang/diagnostic.h"
#include "lang/script.h"

enum operator_class {
	OPERATOR_ARITHMETIC,
	OPERATOR_COMPARISON,
	OPERATOR_AND,
	OPERATOR_OR,
	OPERATOR_XOR,
};

struct binary_operator {
	const char *spelling;
	int precedence; /* the higher binds tighter */
	enum operator_class class;
	enum binary_op op;
};

enum ast_node_kind {
	NODE_INTEGER,     /* integer, of `type` */
	NODE_STRING,      /* name */
	NODE_NAME,        /* name, in `scope` */
	NODE_AGGREGATION, /* @name */
	NODE_CALL,        /* name(list) */
	NODE_SUBSCRIPT,   /* left[list] */
	NODE_DOT,         /* left.name */
	NODE_ARROW,       /* left->name */

	NODE_UNARY,        /* `name` is + - ~ or !, before `left` */
	NODE_DEREFERENCE,  /* *left */
	NODE_ADDRESS,      /* &left */
	NODE_STRINGOF,     /* stringof left */
	NODE_SIZEOF,       /* sizeof left, or sizeof(type_name) */
	NODE_OFFSETOF,     /* offsetof(type_name, name) */
	NODE_CONTAINER_OF, /* container_of(left, type_name, list), whose NODE_NAMEs are a path */
	NODE_CAST,         /* (type_name)left */
	NODE_XLATE,        /* xlate<type_name>(left) */
	NODE_HAS_TYPE,     /* __has_type(type_name) */
	NODE_HAS_MEMBER,   /* __has_member(type_name, name) */
	NODE_FUNCTION_ADDRESS, /* __function_address("name") */
	NODE_HAS_NAME,         /* __has_name(left) */
	NODE_HAS_PROBE,        /* __has_probe("name") */

	NODE_BINARY,      /* left operator right */
	NODE_CONDITIONAL, /* condition ? left : right */
	NODE_ASSIGN,      /* left = right; with an operator, left += right and so on */
	NODE_PREFIX,      /* ++left or --left, by its operator */
	NODE_POSTFIX,
	NODE_COMMA, /* list */

	/* Any expression is a statement too. */
	NODE_BLOCK, /* { list } */
	NODE_IF,    /* if (condition) left else right */
	NODE_LOOP,  /* for (; condition; right) left */
	NODE_BREAK,
	NODE_CONTINUE,
	NODE_FIRE, /* fire name(list) for condition */
};

typedef VEC(struct ast_node *) node_list;

struct ast_node {
	enum ast_node_kind kind;
	uint16_t height;
	enum variable_scope scope;
	struct source_loc loc;
	const char *name;
	struct ast_node *condition, *left, *right;
	node_list list;
	union {
		struct {
			uint64_t integer;
			const struct type *type;
		};
		const struct binary_operator *binary;
		struct declarator *type_name;
	};
};

enum storage_class {
	STORAGE_NONE,
	STORAGE_SELF,
	STORAGE_THIS,
	STORAGE_GOROUTINE,
	STORAGE_TYPEDEF,
	STORAGE_EXTERN,
	STORAGE_REGISTER,
	STORAGE_STATIC, /* or auto: D has neither */
};

enum base_kind {
	BASE_NONE, /* int is meant */
	BASE_VOID,
	BASE_CHAR,
	BASE_INT,
	BASE_FLOAT,
	BASE_DOUBLE,
	BASE_STRING,
	BASE_TYPEDEF,
	BASE_STRUCT,
	BASE_UNION,
	BASE_ENUM,
};

typedef VEC(struct declarator *) declarator_list;

struct enumerator_syntax {
	const char *name;
	struct source_loc loc;
	struct ast_node *value; /* may be NULL */
};

/* What stands before the names in a declaration. */
struct specifiers {
	struct source_loc loc;
	enum storage_class storage;
	enum base_kind base;
	unsigned shorts, longs;
	bool is_signed, is_unsigned;
	bool userland;    /* its pointers lead into the traced process */
	const char *name; /* a typedef's, or a tag; may be NULL */

	bool has_body;
	bool has_layout_attribute; /* GNU C's packed or aligned, which D cannot honour */
	declarator_list members;
	VEC(struct enumerator_syntax) enumerators;
	const struct type *defined; /* set by the checker, so that a body is defined only once */
};

enum derivation_kind {
	DERIVE_POINTER,
	DERIVE_ARRAY,
	DERIVE_KEYED, /* an associative array */
	DERIVE_FUNCTION,
};

struct derivation {
	enum derivation_kind kind;
	struct source_loc loc;
	struct ast_node *count; /* NULL for [] */
	declarator_list parameters;
	bool variadic;
};

/* One name and its type. Those of one declaration share their specifiers. */
struct declarator {
	struct specifiers *specifiers;
	const char *name; /* NULL in a type name, and in `struct s { ... };` */
	struct source_loc loc;
	VEC(struct derivation) derivations; /* from the name outwards */
	struct ast_node *bits;
};

struct description {
	const char *text;
	struct source_loc loc;
	enum description_field field;
};

typedef VEC(struct description) description_list;

enum item_kind {
	ITEM_CLAUSE,      /* descriptions /predicate/ body */
	ITEM_DECLARATION, /* declarator; */
	ITEM_INLINE,      /* inline declarator = body; */
	ITEM_TRANSLATOR,  /* translator declarator < input > { members }; */
	ITEM_PROVIDER,
};

struct member_translation {
	const char *name;
	struct source_loc loc;
	struct ast_node *value;
};

/* What stands at the top level. */
struct item {
	enum item_kind kind;
	struct source_loc loc;
	description_list descriptions;
	struct ast_node *predicate, *body;
	struct declarator *declarator, *input;
	VEC(struct member_translation) members;
	const struct provider_syntax *provider;
};

typedef VEC(struct item *) item_list;

/* probe names(given) : (shown); */
struct probe_syntax {
	description_list names;
	struct derivation given, shown;
};

/* for names if (condition) { clauses } else { clauses } */
struct source_syntax {
	description_list names;
	const struct ast_node *condition; /* or NULL */
	const char *variable; /* if not NULL, the source is wanted only if this library variable is
				 used */
	VEC(item_list) alternatives;
};

struct provider_syntax {
	const char *name;
	VEC(struct probe_syntax) probes;
	VEC(struct source_syntax) sources;
};
