#include "syscall/capture.h"

#include <inttypes.h>
#include <sys/socket.h>

/* A record has a fixed size, so a string gets a large one only if it needs it. */
enum {
	SHORT_STRING = 128,
	LISTED_STRING = 256,
};

/* It has no padding, so it can be a key. */
struct capture {
	uint8_t method, index, extent, is_output;
	uint16_t size, needs_wide_words;
};

typedef VEC(const char *) call_names;

struct clause_writer {
	struct capture_plan *plan;
	struct text *types, *out;
	const struct capture *capture;
	const call_names *calls;
};

void capture_plan_add(struct capture_plan *plan, const char *call)
{
	const struct syscall_signature *signature = syscall_signature_of(call, &plan->arena);

	for (size_t i = 0; signature && i < signature->count; i++) {
		const struct syscall_parameter *parameter = &signature->parameters[i];
		const struct argument_form *form = parameter->form;
		const struct capture key = { form->method,      i,
					     parameter->extent, parameter->is_output,
					     form->size,        form->needs_wide_words };

		if (!form->method)
			continue;

		void **calls = map_slot(&plan->clauses, &key, sizeof(key));

		*calls = *calls ?: arena_alloc(&plan->arena, sizeof(call_names));
		vec_push_in(&plan->arena, (call_names *)*calls, call);
	}
}

static void put_probes(struct clause_writer *writer, const char *end)
{
	vec_for_each(call, writer->calls)
		text_printf(writer->out, "%ssyscall::%s:%s",
			    call == writer->calls->items ? "" : ", ", *call, end);
}

static void open_clause(struct clause_writer *writer, const char *condition)
{
	put_probes(writer, writer->capture->is_output ? "return" : "entry");
	text_printf(writer->out, "\n/this->at && %s/\n{\n", condition);
}

static void put_room(struct clause_writer *writer, const char *name, uint64_t limit)
{
	void **is_declared = map_slot(&writer->plan->sizes, &limit, sizeof(limit));

	if (!*is_declared)
		text_printf(writer->types,
			    "struct bytes%1$" PRIu64 " { uint8_t bytes[%1$" PRIu64 "]; };\n",
			    limit);
	*is_declared = writer;
	text_printf(writer->out, "\tthis->%s = alloca(%" PRIu64 ");\n", name, limit);
}

/* Sends what fits in the room of that name. */
static void put_send(struct clause_writer *writer, const char *room, uint64_t limit,
		     const char *address, const char *size)
{
	text_printf(writer->out,
		    "\tthis->whole = %1$s;\n"
		    "\tthis->size = this->whole < %2$" PRIu64 " ? this->whole : %2$" PRIu64 ";\n"
		    "\tif (this->size)\n\t\tcopyinto(%3$s, this->size, this->%4$s);\n"
		    "\t__record(thread = tid, argument = %5$u, size = this->size, whole_size = "
		    "this->whole,\n"
		    "\t\t bytes = *(struct bytes%2$" PRIu64 " *)this->%4$s);\n",
		    size, limit, address, room, writer->capture->index);
}

static void put_list_end(struct clause_writer *writer, const char *has_more)
{
	text_printf(writer->out,
		    "\t}\n\t__record(thread = tid, argument = %u, size = 0, whole_size = %s);\n}\n",
		    writer->capture->index, has_more);
}

static void write_piece(struct clause_writer *writer, const char *condition, uint64_t limit,
			const char *size)
{
	open_clause(writer, condition);
	put_room(writer, "room", limit);
	put_send(writer, "room", limit, "this->at", size);
	text_puts(writer->out, "}\n");
}

static void write_string(struct clause_writer *writer)
{
	AUTO_FREE char *is_short = xasprintf(
		"(this->length = %s) <= %d",
		writer->capture->is_output ? "arg0" : "strlen(copyinstr(this->at))", SHORT_STRING);
	AUTO_FREE char *is_long = xasprintf("this->length > %d", SHORT_STRING);

	write_piece(writer, is_short, SHORT_STRING, "this->length");
	write_piece(writer, is_long, LONGEST_CAPTURED_STRING - 1, "this->length");
}

static void write_strings(struct clause_writer *writer)
{
	uint64_t limit = MAX(writer->plan->buffer_limit, LISTED_STRING);

	open_clause(writer, "1");
	put_room(writer, "room", limit);
	text_printf(writer->out,
		    "\tfor (this->i = 0; this->i <= %1$d; this->i++) {\n"
		    "\tthis->each = this->is_wide ? ((userland uint64_t *)this->at)[this->i]\n"
		    "\t\t\t\t   : ((userland uint32_t *)this->at)[this->i];\n"
		    "\tif (!this->each || this->i == %1$d)\n\t\tbreak;\n",
		    MOST_SHOWN_STRINGS);
	put_send(writer, "room", limit, "this->each", "strlen(copyinstr(this->each))");
	put_list_end(writer, "this->each");
}

/* An output has only as many bytes as the result says. */
static void put_iovecs(struct clause_writer *writer, const char *address, const char *count)
{
	uint64_t limit = writer->plan->buffer_limit;

	put_room(writer, "room", limit);
	text_printf(writer->out,
		    "\tthis->left = %s;\n\tthis->vector = (userland uint64_t *)%s;\n\tthis->count "
		    "= %s;\n"
		    "\tfor (this->i = 0; this->i < this->count && this->i < %d; this->i++) {\n"
		    "\tthis->each = this->vector[2 * this->i];\n"
		    "\tthis->length = this->vector[2 * this->i + 1];\n",
		    writer->capture->is_output ? "arg0" : "-1", address, count,
		    MOST_SHOWN_ELEMENTS);
	put_send(writer, "room", limit, "this->each",
		 "this->length < this->left ? this->length : this->left");
	text_puts(writer->out, "\tthis->left -= this->whole;\n");
	put_list_end(writer, "this->count - this->i");
}

#define IN_MESSAGE(type, offset) "*(userland " #type " *)(this->at + " #offset ")"

static void write_message(struct clause_writer *writer)
{
	open_clause(writer, "1");
	put_room(writer, "name", sizeof(struct sockaddr_storage));
	put_send(writer, "name", sizeof(struct sockaddr_storage), IN_MESSAGE(uint64_t, 0),
		 IN_MESSAGE(uint64_t, 0) " ? " IN_MESSAGE(uint32_t, 8) " : 0");
	put_iovecs(writer, IN_MESSAGE(uint64_t, 16), IN_MESSAGE(uint64_t, 24));
}

/* Sets this->at and this->extent, for the clauses that follow. */
static void write_locator(struct clause_writer *writer)
{
	const struct capture *capture = writer->capture;
	const char *is_wanted =
		capture->needs_wide_words ? "this->is_traced && this->is_wide" : "this->is_traced";

	put_probes(writer, "entry");
	if (!capture->is_output) {
		text_printf(
			writer->out,
			" { this->at = %s ? arg%u : 0; this->extent = arg%u; this->length = 0; }\n",
			is_wanted, capture->index, capture->extent);
		return;
	}
	text_printf(writer->out, " /%1$s/ { self->at%2$u = arg%2$u;", is_wanted, capture->index);
	if (capture->extent)
		text_printf(writer->out, " self->extent = arg%u;", capture->extent);
	text_puts(writer->out, " }\n");
	put_probes(writer, "return");
	text_printf(writer->out, " { this->at = 0; }\n");
	put_probes(writer, "return");
	text_printf(writer->out,
		    " /this->is_traced/ { this->at = errno ? 0 : self->at%1$u; self->at%1$u = "
		    "0;%2$s }\n",
		    capture->index,
		    capture->extent ? " this->extent = self->extent; self->extent = 0;" : "");
}

static void write_capture(struct clause_writer *writer)
{
	const struct capture *capture = writer->capture;
	AUTO_FREE char *size = xasprintf("%u", capture->size);
	AUTO_FREE char *array_size =
		xasprintf("%u * %s", capture->size, capture->is_output ? "arg0" : "this->extent");

	write_locator(writer);
	switch (capture->method) {
	case COPY_STRING:
		return write_string(writer);
	case COPY_STRINGS:
		return write_strings(writer);
	case COPY_ARRAY:
		return write_piece(writer, "1",
				   capture->size == 1
					   ? writer->plan->buffer_limit
					   : (uint64_t)capture->size * MOST_SHOWN_ELEMENTS,
				   array_size);
	case COPY_ADDRESS:
		return write_piece(writer, "1", sizeof(struct sockaddr_storage),
				   capture->is_output ? "*(userland uint32_t *)this->extent"
						      : "(uint32_t)this->extent");
	case COPY_IOVECS:
		open_clause(writer, "1");
		return put_iovecs(writer, "this->at", "this->extent");
	case COPY_MESSAGE:
		return write_message(writer);
	default:
		return write_piece(writer, capture->method == COPY_RESULT_STRUCT ? "arg0 > 0" : "1",
				   capture->size, size);
	}
}

void capture_plan_write(struct capture_plan *plan, struct text *script)
{
	CLEANUP(text_free) struct text clauses = { 0 };

	text_puts(script, "this uint64_t at, extent, each, length, whole, size, left, count, i;\n"
			  "self uint64_t at0, at1, at2, at3, at4, at5, extent;\n");
	map_for_each(entry, &plan->clauses)
		write_capture(&(struct clause_writer){ plan, script, &clauses, entry->key,
						       entry->value });
	text_append(script, clauses.bytes, clauses.length);
	map_free(&plan->clauses);
	map_free(&plan->sizes);
	arena_free(&plan->arena);
}
