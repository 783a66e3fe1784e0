/* Built-in variables and subroutines. Each is one row of the table at the end. */
#include "compile/lower/builtin.h"
#include "base/errno_name.h"

struct rule {
	builtin_fn *lower;
	enum bpf_func_id helper;
	uint8_t shift;         /* the helper's result may hold two numbers */
	uint8_t operand_count; /* that the routine takes */
	bool may_fault;
	uint16_t more_work; /* bytes that a string routine needs beyond the usual */
	const char *routine;
};

static const struct rule *rule_of(const struct expr *call);

static struct ir_value by_helper(struct lowering *lowering, const struct expr *call)
{
	const struct rule *rule = rule_of(call);
	struct ir_value result = ir_helper(lowering->ir, rule->helper);

	result = ir_alu(lowering->ir, BPF_RSH, result, constant(rule->shift));
	return as_type(lowering, result, call->type);
}

/* For uid and gid, whatever width their type has. */
static struct ir_value by_helper_low_half(struct lowering *lowering, const struct expr *call)
{
	return as_type(
		lowering,
		ir_extend(lowering->ir, ir_helper(lowering->ir, rule_of(call)->helper), 4, false),
		call->type);
}

static struct ir_value by_routine(struct lowering *lowering, const struct expr *call)
{
	struct ir_value argument =
		call->operands.count ? lower_operand(lowering, call, 0) : (struct ir_value){ 0 };

	return as_type(lowering, ir_call(lowering->ir, rule_of(call)->routine, argument),
		       call->type);
}

/* The helper gives the numbers of the machine's first pid namespace. */
static struct ir_value lower_pid(struct lowering *lowering, const struct expr *call)
{
	if (lowering->image->catalog->pid_namespace)
		return by_routine(lowering, call);
	return rule_of(call)->shift ? by_helper(lowering, call)
				    : by_helper_low_half(lowering, call);
}

static struct ir_value lower_progenyof(struct lowering *lowering, const struct expr *call)
{
	struct ir_value pid = lower_operand(lowering, call, 0);
	struct ir_value task = call->operands.count > 1
				       ? lower_operand(lowering, call, 1)
				       : ir_helper(lowering->ir, BPF_FUNC_get_current_task);

	return as_type(lowering, ir_call(lowering->ir, "d_progenyof", pid, task), call->type);
}

static struct ir_value lower_incgroup(struct lowering *lowering, const struct expr *call)
{
	if (call->operands.count == 1)
		return by_routine(lowering, call);

	struct ir_value id = lower_operand(lowering, call, 0);
	struct ir_value task = lower_operand(lowering, call, 1);

	return as_type(lowering, ir_call(lowering->ir, "d_task_incgroup", id, task), call->type);
}

static struct ir_value lower_in_scope(struct lowering *lowering, const struct expr *call)
{
	if (call->operands.count)
		return by_routine(lowering, call);
	return as_type(lowering, ir_call(lowering->ir, "scope_has_current"), call->type);
}

static struct ir_value lower_true(UNUSED struct lowering *lowering, UNUSED const struct expr *call)
{
	return constant(1);
}

static struct ir_value lower_user_code(struct lowering *lowering, const struct expr *call)
{
	struct ir_value address =
		ir_call(lowering->ir, "find_user_code", lower_operand(lowering, call, 0),
			lower_operand(lowering, call, 1), lower_operand(lowering, call, 2));

	fault_if(lowering, BPF_JEQ, address, constant(0), FAULT_NOT_MAPPED, constant(0));
	return address;
}

static struct ir_value work_buffer(struct lowering *lowering, const struct expr *call)
{
	return frame_local(lowering, STRING_WORK_SIZE(lowering->image->options->strsize + 1) +
					     rule_of(call)->more_work);
}

/* Calls a routine of bpf/strings.h's kind. */
static struct ir_value call_string_routine(struct lowering *lowering, const struct expr *call)
{
	const struct rule *rule = rule_of(call);
	struct ir_value arguments[IR_MAX_INPUTS] = { work_buffer(lowering, call) };
	struct ir_value culprit = constant(0);
	struct locals before = lowering->used;

	for (size_t i = 0; i < rule->operand_count; i++) {
		const struct expr *operand =
			i < call->operands.count ? call->operands.items[i] : NULL;

		if (!operand)
			arguments[1 + i] = constant(ABSENT);
		else if (operand->type->kind == TYPE_STRING)
			arguments[1 + i] = lower_string_operand(lowering, call, i);
		else
			arguments[1 + i] = lower_value(lowering, operand);
		if (!operand || operand->type->kind != TYPE_POINTER)
			continue;
		culprit = arguments[1 + i];
		if (operand->type->space == SPACE_USER)
			arguments[1 + i] = copy_in_network_address(lowering, call->builtin,
								   arguments[1], culprit);
	}
	for (size_t i = 0; i <= rule->operand_count; i++)
		arguments[i] = offset_of(lowering, arguments[i]);

	struct ir_value result = ir_call_with(lowering->ir, rule->routine, 0, arguments);

	if (rule->may_fault) {
		fault_unless_place(lowering, result, culprit);
		mark_kernel_read(lowering);
	}
	lowering->used = before;
	return result;
}

static struct ir_value by_string_routine(struct lowering *lowering, const struct expr *call)
{
	struct ir_value result = call_string_routine(lowering, call);

	return type_is_scalar(call->type) ? as_type(lowering, result, call->type) : result;
}

static struct ir_value lower_strtoll(struct lowering *lowering, const struct expr *call)
{
	return ir_load(lowering->ir,
		       pointer_to(lowering, call_string_routine(lowering, call), WORD), WORD);
}

static struct ir_value lower_strtok(struct lowering *lowering, const struct expr *call)
{
	struct ir_function *ir = lowering->ir;
	struct ir_value result = work_buffer(lowering, call), string = constant(0);

	/* Only a literal NULL continues the previous strtok(). */
	if (call->operands.items[0]->kind == EXPR_INTEGER)
		fault_if(lowering, BPF_JEQ, ir_load(ir, lowering->tokens, WORD), constant(0),
			 FAULT_BAD_ADDRESS, constant(0));
	else
		string = offset_of(lowering, lower_string_operand(lowering, call, 0));

	struct ir_value delimiters = offset_of(lowering, lower_string_operand(lowering, call, 1));

	return ir_call(ir, "d_strtok", offset_of(lowering, result), string, delimiters,
		       offset_of(lowering, lowering->tokens));
}

static struct ir_value lower_errno(struct lowering *lowering, UNUSED const struct expr *call)
{
	struct ir_function *ir = lowering->ir;

	if (lowering->prog->mechanism->selector != SELECT_SYSCALL_RETURN)
		return constant(0);

	struct ir_value result = site_argument(lowering, 0), code = ir_variable(ir);
	label failed = ir_label(ir);

	ir_move(ir, code, ir_alu(ir, BPF_SUB, constant(0), result));
	ir_branch(ir, BPF_JLE, code, constant(MAX_ERRNO), failed);
	ir_move(ir, code, constant(0));
	ir_place(ir, failed);
	return hide_from_verifier(lowering, code);
}

static struct ir_value lower_timestamp(struct lowering *lowering, const struct expr *call)
{
	struct ir_function *ir = lowering->ir;
	struct ir_value now = ir_load(ir, lowering->clause->timestamp, WORD);

	if (call->builtin == BUILTIN_TIMESTAMP)
		return now;
	return ir_alu(ir, BPF_ADD, now,
		      ir_load(ir, memory_at(offsetof(struct trace_control, wall_offset)), WORD));
}

static struct ir_value lower_id(struct lowering *lowering, UNUSED const struct expr *call)
{
	return probe_id(lowering);
}

static struct ir_value lower_epid(struct lowering *lowering, const struct expr *call)
{
	struct ir_value high = ir_alu(lowering->ir, BPF_LSH, probe_id(lowering), constant(32));

	return as_type(
		lowering,
		ir_alu(lowering->ir, BPF_OR, high, constant(lowering->clause->clause->number)),
		call->type);
}

static struct ir_value lower_network_order(struct lowering *lowering, const struct expr *call)
{
	return as_type(
		lowering,
		ir_to_big_endian(lowering->ir, lower_operand(lowering, call, 0), call->type->size),
		call->type);
}

static struct ir_value lower_raise(struct lowering *lowering, const struct expr *call)
{
	struct ir_value signal = lower_operand(lowering, call, 0);

	fault_if(lowering, BPF_JNE, ir_helper(lowering->ir, BPF_FUNC_send_signal_thread, signal),
		 constant(0), FAULT_ILLEGAL_OPERATION, signal);
	return constant(0);
}

#define HELPER(name, ...)                                         \
	{                                                         \
		by_helper, .helper = BPF_FUNC_##name, __VA_ARGS__ \
	}
#define STRING_ROUTINE(name, count, ...)                                                      \
	{                                                                                     \
		by_string_routine, .routine = "d_" #name, .operand_count = count, __VA_ARGS__ \
	}

/* execname and the probe's names are in string.c. */
static const struct rule rules[BUILTIN_COUNT] = {
	[BUILTIN_PID] = { lower_pid, BPF_FUNC_get_current_pid_tgid, .shift = 32,
			  .routine = "current_process_number" },
	[BUILTIN_TID] = { lower_pid, BPF_FUNC_get_current_pid_tgid,
			  .routine = "current_thread_number" },
	[BUILTIN_UID] = { by_helper_low_half, BPF_FUNC_get_current_uid_gid },
	[BUILTIN_GID] = HELPER(get_current_uid_gid, .shift = 32),
	[BUILTIN_CPU] = HELPER(get_smp_processor_id),
	[BUILTIN_CGROUP] = HELPER(get_current_cgroup_id),
	[BUILTIN_CURTHREAD] = HELPER(get_current_task),
	[BUILTIN_ERRNO] = { lower_errno },
	[BUILTIN_TIMESTAMP] = { lower_timestamp },
	[BUILTIN_WALLTIMESTAMP] = { lower_timestamp },
	[BUILTIN_VTIMESTAMP] = { by_routine, .routine = "vtime_now" },
	[BUILTIN_ID] = { lower_id },
	[BUILTIN_EPID] = { lower_epid },
	[BUILTIN_CALLER] = { lower_caller },
	[BUILTIN_STACKDEPTH] = { lower_stackdepth },
	[BUILTIN_STACK] = { lower_stack },
	[BUILTIN_KERNEL_NAME] = { lower_kernel_name },
	[BUILTIN_UCALLER] = { lower_ucaller },
	[BUILTIN_USTACKDEPTH] = { lower_ustackdepth },
	[BUILTIN_BRANCHES] = { lower_branches },
	[BUILTIN_USTACK] = { lower_ustack },
	[BUILTIN_JSTACK] = { lower_jstack },
	[BUILTIN_USER_NAME] = { lower_user_name },

	[BUILTIN_STRLEN] = STRING_ROUTINE(strlen, 1),
	[BUILTIN_STRJOIN] = STRING_ROUTINE(strjoin, 2),
	[BUILTIN_SUBSTR] = STRING_ROUTINE(substr, 3),
	[BUILTIN_INDEX] = STRING_ROUTINE(index, 3),
	[BUILTIN_RINDEX] = STRING_ROUTINE(rindex, 3),
	[BUILTIN_STRCHR] = STRING_ROUTINE(strchr, 2),
	[BUILTIN_STRRCHR] = STRING_ROUTINE(strrchr, 2),
	[BUILTIN_STRSTR] = STRING_ROUTINE(strstr, 2),
	[BUILTIN_STRTOK] = { lower_strtok },
	[BUILTIN_BASENAME] = STRING_ROUTINE(basename, 1),
	[BUILTIN_DIRNAME] = STRING_ROUTINE(dirname, 1),
	[BUILTIN_CLEANPATH] = STRING_ROUTINE(cleanpath, 1),
	[BUILTIN_LLTOSTR] = STRING_ROUTINE(lltostr, 2, .may_fault = true),
	[BUILTIN_STRTOLL] = { lower_strtoll, .routine = "d_strtoll", .operand_count = 2,
			      .may_fault = true },
	[BUILTIN_TOUPPER] = STRING_ROUTINE(toupper, 1),
	[BUILTIN_TOLOWER] = STRING_ROUTINE(tolower, 1),
	[BUILTIN_INET_NTOA] = STRING_ROUTINE(inet_ntoa, 1, .may_fault = true),
	[BUILTIN_INET_NTOA6] = STRING_ROUTINE(inet_ntoa6, 2, .may_fault = true),
	[BUILTIN_INET_NTOP] = STRING_ROUTINE(inet_ntop, 2, .may_fault = true),
	[BUILTIN_LINK_NTOP] = STRING_ROUTINE(link_ntop, 2, .may_fault = true),
	[BUILTIN_EXECARGS] = STRING_ROUTINE(execargs, 0, .may_fault = true),
	[BUILTIN_CGROUPPATH] = STRING_ROUTINE(cgrouppath, 0, .more_work = CGROUP_NAME_ROOM),
	[BUILTIN_CONTAINERID] = STRING_ROUTINE(containerid, 0, .more_work = CGROUP_NAME_ROOM),
	[BUILTIN_PODUID] = STRING_ROUTINE(poduid, 0, .more_work = CGROUP_NAME_ROOM),
	[BUILTIN_D_PATH] = STRING_ROUTINE(d_path, 1, .may_fault = true),

	[BUILTIN_ALLOCA] = { lower_alloca },
	[BUILTIN_BCOPY] = { lower_bcopy },
	[BUILTIN_COPYIN] = { lower_copyin },
	[BUILTIN_COPYINSTR] = { lower_copyinstr },
	[BUILTIN_COPYINTO] = { lower_copyinto },
	[BUILTIN_COPYOUT] = { lower_copyout },
	[BUILTIN_COPYOUTSTR] = { lower_copyoutstr },

	[BUILTIN_NETWORK_ORDER] = { lower_network_order },
	[BUILTIN_RAND] = HELPER(get_prandom_u32, .shift = 1),
	[BUILTIN_SPECULATION] = { by_routine, .routine = "speculation_open" },
	[BUILTIN_DROP_WAIT] = { by_routine, .routine = "d_drop_wait" },
	[BUILTIN_PID_NUMBER] = { by_routine, .routine = "pid_number" },
	[BUILTIN_PROGENYOF] = { lower_progenyof },
	[BUILTIN_USER_CODE] = { lower_user_code },
	[BUILTIN_INCGROUP] = { lower_incgroup, .routine = "d_incgroup" },
	[BUILTIN_IN_SCOPE] = { lower_in_scope, .routine = "scope_has_cgroup" },
	[BUILTIN_ANY_SCOPE] = { lower_true },
	[BUILTIN_RAISE] = { lower_raise },
};

static const struct rule *rule_of(const struct expr *call)
{
	return &rules[call->builtin];
}

struct ir_value lower_builtin(struct lowering *lowering, const struct expr *call)
{
	if (rule_of(call)->lower)
		return rule_of(call)->lower(lowering, call);
	lowering_fail(lowering, "this built-in has no lowering");
	return type_is_scalar(call->type) ? constant(0) : zeros(lowering, call->type->size);
}
