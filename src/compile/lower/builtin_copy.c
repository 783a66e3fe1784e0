/* alloca(), and copying between D's memory, the kernel's and a process's. */
#include <linux/if_infiniband.h>
#include <net/ethernet.h>
#include <net/if_arp.h>
#include <netinet/in.h>

#include "compile/lower/builtin.h"

static struct ir_value allocate(struct lowering *lowering, struct ir_value size)
{
	struct ir_value place = ir_call(lowering->ir, "scratch_allocate",
					offset_of(lowering, lowering->scratch), size);

	fault_unless_place(lowering, place, size);
	return place;
}

/* Calls a routine that returns a negative errno if it cannot reach `address`. */
static void transfer(struct lowering *lowering, const char *routine, struct ir_value place,
		     struct ir_value size, struct ir_value address)
{
	struct ir_value status =
		ir_call(lowering->ir, routine, offset_of(lowering, place), size, address);

	fault_if(lowering, BPF_JSLT, status, constant(0), FAULT_BAD_ADDRESS, address);
}

static void transfer_from_user(struct lowering *lowering, const char *routine,
			       struct ir_value place, struct ir_value size, struct ir_value address)
{
	allow_sleep(lowering);
	check_user_read(lowering,
			ir_call(lowering->ir, routine, offset_of(lowering, place), size, address),
			address, size);
}

static void copy_in(struct lowering *lowering, struct ir_value place, struct ir_value size,
		    struct ir_value address, enum address_space space)
{
	if (space == SPACE_USER) {
		transfer_from_user(lowering, "copy_from_user_to", place, size, address);
	} else {
		check_scratch(lowering, address, size);
		transfer(lowering, "copy_from_kernel_to", place, size, address);
		mark_kernel_read(lowering);
	}
}

/* `kind` is the call's first argument: an address family, or a type of link. */
static struct ir_value network_address_size(struct lowering *lowering, enum builtin builtin,
					    struct ir_value kind)
{
	struct ir_function *ir = lowering->ir;
	bool is_link = builtin == BUILTIN_LINK_NTOP;

	if (builtin == BUILTIN_INET_NTOA || builtin == BUILTIN_INET_NTOA6)
		return constant(builtin == BUILTIN_INET_NTOA ? sizeof(struct in_addr)
							     : sizeof(struct in6_addr));

	struct ir_value size = ir_variable(ir);
	label done = ir_label(ir);

	ir_move(ir, size, constant(is_link ? ETH_ALEN : sizeof(struct in_addr)));
	ir_branch(ir, BPF_JNE, kind, constant(is_link ? ARPHRD_INFINIBAND : AF_INET6), done);
	ir_move(ir, size, constant(is_link ? INFINIBAND_ALEN : sizeof(struct in6_addr)));
	ir_place(ir, done);
	return size;
}

struct ir_value copy_in_network_address(struct lowering *lowering, enum builtin builtin,
					struct ir_value kind, struct ir_value address)
{
	struct ir_value copy = frame_local(lowering, INFINIBAND_ALEN);

	copy_in(lowering, copy, network_address_size(lowering, builtin, kind), address, SPACE_USER);
	return kernel_address(lowering, copy);
}

/* A global may be larger than one copy can be. */
static struct ir_value destination(struct lowering *lowering, struct ir_value address,
				   struct ir_value size)
{
	struct ir_value place = writable_place(lowering, address, size);

	fault_if(lowering, BPF_JGT, size, constant(lowering->image->options->scratchsize),
		 FAULT_BAD_SIZE, size);
	return place;
}

struct ir_value lower_alloca(struct lowering *lowering, const struct expr *call)
{
	return kernel_address(lowering, allocate(lowering, lower_operand(lowering, call, 0)));
}

struct ir_value lower_bcopy(struct lowering *lowering, const struct expr *call)
{
	struct ir_value from = lower_operand(lowering, call, 0),
			to = lower_operand(lowering, call, 1);
	struct ir_value size = lower_operand(lowering, call, 2);

	copy_in(lowering, destination(lowering, to, size), size, from,
		call->operands.items[0]->type->space);
	return constant(0);
}

struct ir_value lower_copyin(struct lowering *lowering, const struct expr *call)
{
	struct ir_value from = lower_operand(lowering, call, 0),
			size = lower_operand(lowering, call, 1);
	struct ir_value place = allocate(lowering, size);

	copy_in(lowering, place, size, from, SPACE_USER);
	return kernel_address(lowering, place);
}

struct ir_value lower_copyinto(struct lowering *lowering, const struct expr *call)
{
	struct ir_value from = lower_operand(lowering, call, 0),
			size = lower_operand(lowering, call, 1);
	struct ir_value to = lower_operand(lowering, call, 2);

	copy_in(lowering, destination(lowering, to, size), size, from, SPACE_USER);
	return constant(0);
}

/* Only the bytes that will be shown are read, since no more may lie there. */
void lower_partial_dump(struct lowering *lowering, const struct stmt *stmt, struct ir_value payload)
{
	struct ir_function *ir = lowering->ir;
	const struct field *bytes = &stmt->action->fields.items[0], *count = bytes + 1;
	const struct expr *pointer = stmt->operands.items[0]->operands.items[0];
	struct ir_value from = lower_value(lowering, pointer), size = ir_variable(ir);
	label fits = ir_label(ir);

	ir_move(ir, size, lower_value(lowering, stmt->operands.items[1]));
	ir_branch(ir, BPF_JLE, size, constant(bytes->size), fits);
	ir_move(ir, size, constant(bytes->size));
	ir_place(ir, fits);
	size = hide_from_verifier(lowering, size);
	ir_store(ir, displaced(payload, count->offset), WORD, size);
	copy_in(lowering, displaced(payload, bytes->offset), size, from, pointer->type->space);
}

/* The form with a limit; string.c has the other. */
struct ir_value lower_copyinstr(struct lowering *lowering, const struct expr *call)
{
	struct ir_value string = frame_local(lowering, call->type->size);
	struct ir_value from = lower_operand(lowering, call, 0),
			limit = lower_operand(lowering, call, 1);

	transfer_from_user(lowering, "copy_string_from_user_to", string, limit, from);
	return string;
}

struct ir_value lower_copyout(struct lowering *lowering, const struct expr *call)
{
	const struct options *options = lowering->image->options;
	uint64_t most = MAX(options->scratchsize, options->strsize + 1);
	struct ir_value from = lower_operand(lowering, call, 0),
			to = lower_operand(lowering, call, 1);
	struct ir_value size = lower_operand(lowering, call, 2), copy = frame_local(lowering, most);

	fault_if(lowering, BPF_JGT, size, constant(most), FAULT_BAD_SIZE, size);
	copy_in(lowering, copy, size, from, call->operands.items[0]->type->space);
	transfer(lowering, "copy_to_user_from", copy, size, to);
	return constant(0);
}

struct ir_value lower_copyoutstr(struct lowering *lowering, const struct expr *call)
{
	struct ir_value copy = frame_local(lowering, lowering->image->options->strsize + 1);

	string_into(lowering, call->operands.items[0], copy, lowering->image->options->strsize + 1,
		    false);

	struct ir_value to = lower_operand(lowering, call, 1);

	transfer(lowering, "copy_string_to_user_from", copy, lower_operand(lowering, call, 2), to);
	return constant(0);
}
