#include "syscall/call.h"

#include <inttypes.h>

#include "arch/thread.h"
#include "base/errno_name.h"
#include "base/file.h"
#include "probe/provider/syscall_types.h"

enum {
	SYSCALL_FILE_LIMIT = 4096
};

void call_add_piece(struct traced_syscall *call, size_t index, struct copied_piece piece)
{
	if (piece.bytes)
		piece.bytes = memcpy(xcalloc(1, piece.size + 1), piece.bytes, piece.size);
	vec_push(&call->pieces[index], piece);
}

void call_clear(struct traced_syscall *call)
{
	for (size_t i = 0; i < SYSCALL_ARGUMENTS; i++) {
		vec_for_each(piece, &call->pieces[i])
			free((void *)piece->bytes);
		vec_free(&call->pieces[i]);
	}
	*call = (struct traced_syscall){ 0 };
}

void call_printer_free(struct call_printer *printer)
{
	map_free(&printer->signatures);
	arena_free(&printer->arena);
}

static const char *form_for_type(const struct type *type, const char *name)
{
	if (type->kind == TYPE_POINTER)
		return "pointer";
	if (strstr(name, "flag") || strstr(name, "mask") || strstr(name, "addr"))
		return "hex";
	return type->size > sizeof(int) ? "long" : "int";
}

static const struct syscall_signature *signature_from_types(struct call_printer *printer,
							    const char *name)
{
	struct syscall_signature *signature = arena_alloc(&printer->arena, sizeof(*signature));
	const char *names[SYSCALL_ARGUMENTS] = { 0 };
	type_list types = { 0 };
	bool has_types = syscall_parameter_types(printer->catalog, name, &types, names);

	signature->count = has_types ? types.count : SYSCALL_ARGUMENTS;
	for (size_t i = 0; i < signature->count; i++)
		signature->parameters[i] = (struct syscall_parameter){
			argument_form_named(has_types ? form_for_type(types.items[i], names[i])
						      : "hex"),
			has_types ? names[i] : NULL
		};
	return signature;
}

const struct syscall_signature *call_signature(struct call_printer *printer, const char *name)
{
	void **known = map_slot(&printer->signatures, name, strlen(name));

	if (!*known)
		*known = (void *)(syscall_signature_of(name, &printer->arena)
					  ?: signature_from_types(printer, name));
	return *known;
}

void call_print_argument(struct text *out, const struct syscall_signature *signature,
			 const struct traced_syscall *call, size_t index)
{
	const struct syscall_parameter *parameter = &signature->parameters[index];
	const struct shown_argument argument = {
		call->arguments[index], call->arguments, index,
		call->word_size,        parameter->sets, &call->pieces[index]
	};

	if (parameter->name)
		text_printf(out, "%s=", parameter->name);
	if (parameter->form->method && !argument.pieces->count)
		print_pointer(out, &argument);
	else
		parameter->form->print(out, &argument);
}

void call_print_arguments(struct text *out, const struct syscall_signature *signature,
			  const struct traced_syscall *call, size_t first, size_t end)
{
	for (size_t i = first; i < end; i++) {
		size_t before = out->length;

		text_puts(out, i ? ", " : "");

		size_t start = out->length;

		call_print_argument(out, signature, call, i);
		if (out->length == start)
			out->length = before;
	}
}

bool call_will_restart(const struct traced_syscall *call)
{
	return call->error >= ERESTARTSYS && call->error <= ERESTART_RESTARTBLOCK;
}

void call_print_result(struct text *out, const struct syscall_signature *signature,
		       const struct traced_syscall *call)
{
	const char *start = call_will_restart(call) ? "?" : "-1";
	uint64_t word = call->word_size == 4 ? (uint32_t)call->result : (uint64_t)call->result;

	if (!call->ended)
		text_putc(out, '?');
	else if (call->error && errno_name(call->error))
		text_printf(out, "%s %s", start, errno_name(call->error));
	else if (call->error)
		text_printf(out, "-1 (errno %d)", call->error);
	else if (signature->result)
		signature->result->print(out, &(struct shown_argument){ word });
	else
		text_printf(out, "%" PRId64, call->result);
}

/* The file has "running", or -1 outside a call, or the number and the arguments. */
bool call_read_blocked(pid_t tid, uint8_t word_size, struct arena *arena,
		       struct traced_syscall *call)
{
	const struct syscall_abi *abi =
		word_size == 4 ? &arch_host()->compat : &arch_host()->native;
	AUTO_FREE char *path = xasprintf("/proc/%d/syscall", tid);
	CLEANUP(text_free) struct text line = { 0 };
	char *next;

	error_free(file_read(path, SYSCALL_FILE_LIMIT, &line));

	long number = strtol(text_string(&line), &next, 10);

	if (next == line.bytes || number < 0)
		return false;
	*call = (struct traced_syscall){ .word_size = word_size };
	call->name = (size_t)number < abi->count && abi->names[number]
			     ? abi->names[number]
			     : arena_printf(arena, "syscall_%ld", number);
	for (size_t i = 0; i < SYSCALL_ARGUMENTS; i++)
		call->arguments[i] = strtoull(next, &next, 16);
	return true;
}

void call_write_arguments(struct json *json, const struct syscall_signature *signature,
			  const struct traced_syscall *call)
{
	CLEANUP(text_free) struct text text = { 0 };

	json_open_array(json, "arguments");
	for (size_t i = 0; i < signature->count; i++) {
		text.length = 0;
		call_print_argument(&text, signature, call, i);
		if (text.length)
			json_bytes(json, NULL, text.bytes, text.length);
	}
	json_close(json);
}
