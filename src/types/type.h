/*
 * The types that D works with: a view of BTF, with a script's own declarations on top.
 *
 * One BTF object can refer to only one base, but a script's struct may point at the kernel's
 * types, a module's and a program's at once. So types are nodes that are made from BTF on first
 * use, and that also carry what BTF cannot say, such as a pointer's address space.
 */
#pragma once

#include "base/error.h"

struct btf;
struct elf_file;
struct map;
struct type_store;

enum type_kind {
	TYPE_VOID,
	TYPE_INTEGER,
	TYPE_ENUM,
	TYPE_FLOAT,
	TYPE_POINTER,
	TYPE_ARRAY,
	TYPE_STRUCT,
	TYPE_UNION,
	TYPE_FUNCTION,
	TYPE_STRING, /* `size` is strsize, plus one for the NUL */
	TYPE_TRACE,  /* what stack(), sym() and their kin give: see enum trace_form */
};

enum address_space {
	SPACE_KERNEL, /* D's own memory is the kernel's too */
	SPACE_USER,
};

enum trace_form {
	TRACE_STACK,  /* `count` return addresses of 8 bytes, innermost first, padded with zeros */
	TRACE_SYMBOL, /* a kernel address, named by its function */
	TRACE_MODULE, /* a kernel address, named by its module */
	TRACE_BRANCHES, /* a struct history of `count` words */
	TRACE_USER_STACK,
	TRACE_USER_SYMBOL,
	TRACE_USER_MODULE,
	TRACE_USER_ADDRESS,
};

struct member {
	const char *name; /* "" for an anonymous struct or union */
	const struct type *type;
	uint64_t bit_offset; /* as in BTF: from the struct's first bit, in memory order */
	uint32_t bit_size;   /* 0 unless it is a bit-field */
};

struct enumerator {
	const char *name;
	int64_t value;
};

/* A typedef is a copy of what it names with `alias` set, so there is never a chain to skip. */
struct type {
	enum type_kind kind;
	bool is_signed;
	const char *name;  /* "unsigned int", or a tag; NULL if it has none */
	const char *alias; /* the typedef's name, or NULL */
	uint64_t size;

	const struct type *target; /* pointed at, element, or returned */
	uint64_t count;            /* of elements or frames */
	enum address_space space;  /* of a pointer's target */
	enum trace_form form;

	/* Members, enumerators or parameters; read it through the calls below. */
	struct type_body *body;
};

struct member_list {
	const struct member *items;
	size_t count;
};

struct enumerator_list {
	const struct enumerator *items;
	size_t count;
};

/* Opens nothing: the kernel's BTF is read when a name is first looked up in it. */
struct type_store *type_store_create(void);
void type_store_destroy(struct type_store *store);
DEFINE_CLEANUP(struct type_store *, type_store_destroy)

/* The kernel's BTF (module NULL or "vmlinux") or a module's. The store keeps it. */
MUST_USE struct error *type_store_btf(struct type_store *store, const char *module,
				      const struct btf **btf);

/* Takes the types of a module that is not loaded from its file, if that has any. */
void type_store_add_module(struct type_store *store, const char *module, struct elf_file *file);

/* Takes the types of the kernel or of one module from BTF or DWARF, before any of them is used. */
MUST_USE struct error *type_store_add_file(struct type_store *store, const char *path);

/* If so, the IDs in that BTF mean nothing to the running kernel. */
bool type_store_is_from_file(const struct type_store *store, const char *module);

/* The BTF of the kernel and of every module that has any, by name. */
const struct map *type_store_modules(struct type_store *store);

/* `btf` must outlive the store. Its pointers, at any depth, lead into `space`. */
const struct type *type_from_btf(struct type_store *store, const struct btf *btf, uint32_t id,
				 enum address_space space);

/*
 * Finds "struct task_struct" or "pid_t" in one module. With no module, it looks in the kernel and
 * then in every module. *type is NULL if absent.
 */
MUST_USE struct error *type_find_kernel(struct type_store *store, const char *module,
					const char *name, const struct type **type);

/* The offset of a member of a kernel struct. `paths` lists alternatives: "a.sec a_sec". */
MUST_USE struct error *type_kernel_offset(struct type_store *store, const char *name,
					  const char *paths, uint64_t *offset);

/* Like type_find_kernel(), for a function or one of the few variables that BTF describes. */
MUST_USE struct error *type_of_kernel_symbol(struct type_store *store, const char *module,
					     const char *name, const struct type **type);

/* The same for the enum that has an enumerator of this name. */
MUST_USE struct error *type_of_kernel_enumerator(struct type_store *store, const char *module,
						 const char *name, const struct type **type);

/*
 * Like btf__find_by_name_kind(), but hashed, and it leaves out the base of a module's BTF. Gives 0
 * if the name is absent. `btf` must outlive the store, and not change.
 */
uint32_t type_store_find_id(struct type_store *store, const struct btf *btf, uint32_t btf_kind,
			    const char *name);

const struct type *type_void(void);
const struct type *type_integer(unsigned size, bool is_signed);
const struct type *type_long_long(bool is_signed);
const struct type *type_float(unsigned size); /* 4, 8 or 16 */
const struct type *type_string(struct type_store *store, uint64_t strsize);
const struct type *type_pointer(struct type_store *store, const struct type *target,
				enum address_space space, unsigned size);
const struct type *type_array(struct type_store *store, const struct type *element, uint64_t count);
const struct type *type_trace(struct type_store *store, enum trace_form form, uint64_t frames);
const struct type *type_alias(struct type_store *store, const struct type *type, const char *alias);
const struct type *type_function(struct type_store *store, const struct type *result,
				 struct member_list parameters);

/* A struct, union or enum that is incomplete until it is defined. `tag` may be NULL. */
const struct type *type_declare(struct type_store *store, enum type_kind kind, const char *tag);

/* Lays the members out as C does; their `bit_offset` is ignored. The store copies the lists. */
void type_define_record(const struct type *type, struct member_list members);
void type_define_enum(const struct type *type, struct enumerator_list enumerators);

/* A struct's or union's members, or a function's parameters. */
struct member_list type_members(const struct type *type);
struct enumerator_list type_enumerators(const struct type *type);

/* Also looks inside anonymous members, and gives the offset from the start of `type`. */
bool type_find_member(const struct type *type, const char *name, struct member *member);

/* False for void, a function, and what is declared but not defined. */
bool type_is_complete(const struct type *type);
uint64_t type_alignment(const struct type *type);

/* Ignores typedefs and address spaces. Integers are the same if their size and sign are. */
bool type_same(const struct type *a, const struct type *b);

/* Plain or signed char, even where the kernel is built with an unsigned plain char. */
bool type_is_character(const struct type *type);

/* The type as C spells it. The store keeps the text. */
const char *type_spelling(struct type_store *store, const struct type *type);

static inline bool type_is_integer(const struct type *type)
{
	return type->kind == TYPE_INTEGER || type->kind == TYPE_ENUM;
}

static inline bool type_is_scalar(const struct type *type)
{
	return type_is_integer(type) || type->kind == TYPE_POINTER;
}

static inline bool type_is_record(const struct type *type)
{
	return type->kind == TYPE_STRUCT || type->kind == TYPE_UNION;
}
