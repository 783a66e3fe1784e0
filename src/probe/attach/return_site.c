#include "probe/attach/return_site.h"

#include <inttypes.h>

#include "flow/code_module.h"
#include "probe/attach/uprobe.h"
#include "symbolize/stripped_function.h"

/* In a stripped file, the FDEs give the functions' bounds. */
static struct error *function_around(struct user_object *object, uint64_t address,
				     const struct code_function **function)
{
	struct code_module *module;

	TRY(user_object_code_module(object, &module));

	const struct symbol *symbol = symbol_at(module->symbols, address)
					      ? NULL
					      : stripped_function_at(object->file, address);

	if (symbol)
		return code_module_stripped_function(module, symbol, function);
	return code_module_function_around(module, address, function);
}

static struct error *attach_at(struct catalog *catalog, const struct return_place *place,
			       const struct cfg_node *node, uint64_t return_address)
{
	const struct probe probe = { { "pid", place->object->name, node->piece->name, "caller" } };
	struct site site = { &probe };
	uint64_t distance = return_address - node->instruction.address;

	TRY(uprobe_site_unfollowed(catalog, place->object, node->instruction.address, 0, place->pid,
				   &site));
	return site.mechanism->attach(&(struct attachment){ place->program_fd,
							    &(const struct site *){ &site },
							    &distance, 1, catalog->options });
}

/* The process chose the address, so it is probed only if the file shows an instruction there. */
struct error *return_site_attach(struct catalog *catalog, const struct return_place *place)
{
	const char *path = place->object->file->path;
	const struct code_function *caller;
	uint64_t address;

	if (!elf_file_address_of(place->object->file, place->offset, &address))
		return error_new("%s has no code at offset %#" PRIx64, path, place->offset);
	TRY(function_around(place->object, address, &caller));

	const struct decoder *decoder = caller->module->decoder;
	const struct cfg_node *after = cfg_node_at(caller->cfg, address);
	const struct cfg_node *call = cfg_node_around(caller->cfg, address - 1);

	if (!after)
		return error_new("%s has no instruction at %#" PRIx64, path, address);
	after = cfg_node_skip_hazards(after, 1U << decoder->result_register |
						     1U << decoder->stack_register);
	if (cfg_node_hazard(after, false))
		return error_new("the instruction at %#" PRIx64 " in %s is %s", address, path,
				 cfg_node_hazard(after, false));
	TRY(attach_at(catalog, place, after, address));

	/* A signal handler's return address follows no call. */
	if (call && call->instruction.control == CONTROL_CALL && !cfg_node_hazard(call, false))
		error_free(attach_at(catalog, place, call, address));
	return NULL;
}
