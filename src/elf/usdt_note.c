#include "elf/usdt_note.h"

#define NT_STAPSDT 3
#define NOTES_LIMIT (64 << 20)

/* The length of a "-4@" or "8f@" at the start of the text, or 0. */
static size_t prefix_length(const char *text)
{
	size_t sign = *text == '-', length = sign + strspn(text + sign, "0123456789");

	if (length == sign)
		return 0;
	length += text[length] == 'f';
	return text[length] == '@' ? length + 1 : 0;
}

/* A space ends an argument, unless it is inside an operand such as "DWORD PTR [rbp - 4]". */
static size_t argument_length(const char *text)
{
	size_t length = strcspn(text, " ");

	while (prefix_length(text) && text[length] && !prefix_length(text + length + 1))
		length += 1 + strcspn(text + length + 1, " ");
	return length;
}

/* The oldest notes give no sizes. */
static void split_arguments(struct elf_file *file, const char *text, struct usdt_note *note)
{
	while (*(text += strspn(text, " "))) {
		size_t prefix = prefix_length(text), length = argument_length(text);
		long size = prefix ? strtol(text + (*text == '-'), NULL, 10) : file->address_size;
		struct usdt_argument argument = {
			.size = size == 1 || size == 2 || size == 4 ? size : 8,
			.is_signed = !prefix || (*text == '-' && text[prefix - 2] != 'f'),
			.operand = arena_strndup(&file->arena, text + prefix, length - prefix),
		};

		vec_push_in(&file->arena, &note->arguments, argument);
		text += length;
	}
}

/* A note records where .stapsdt.base was, so that it stays right if a tool moves the sections. */
static bool read_note(struct elf_file *file, const struct elf_section *base,
		      struct reader *contents, struct usdt_note *note)
{
	note->address = reader_unsigned(contents, file->address_size);

	uint64_t old_base = reader_unsigned(contents, file->address_size);
	uint64_t moved = base && old_base ? base->address - old_base : 0;

	note->semaphore = reader_unsigned(contents, file->address_size);
	note->provider = reader_string(contents);
	note->name = reader_string(contents);
	split_arguments(file, reader_string(contents), note);
	note->address += note->address ? moved : 0;
	note->semaphore += note->semaphore ? moved : 0;
	return !contents->failed && *note->provider && *note->name;
}

struct error *usdt_notes_read(struct elf_file *file, usdt_note_list *notes)
{
	const struct elf_section *section = elf_file_section(file, ".note.stapsdt");
	const struct elf_section *base = elf_file_section(file, ".stapsdt.base");
	struct reader bytes;
	struct elf_note entry;

	if (!section)
		return NULL;
	if (section->size > NOTES_LIMIT)
		return error_new("%s: .note.stapsdt is larger than 64 MiB", file->path);
	TRY(elf_file_read_section(file, section, &bytes));
	while (elf_note_next(&bytes, 4, &entry)) {
		struct usdt_note note = { 0 };

		if (entry.type != NT_STAPSDT || strcmp(entry.owner, "stapsdt"))
			continue;
		if (!read_note(file, base, &entry.contents, &note))
			bytes.failed = true;
		else if (note.address) /* else the linker discarded its code */
			vec_push_in(&file->arena, notes, note);
	}
	return bytes.failed ? error_new("%s has a damaged USDT note", file->path) : NULL;
}
