/* dowse crash. An earlier clause fills this->registers, since uregs[] takes only constants. */
int handled;

/* A runtime may take signals all day as part of its work, so only the first few are reported. */
fault:::user
/wanted && (!arg4 || (this->handled = ++handled) <= most_handled)/
{
	if (__has_scope)
		__record(stack = jstack(), pid = pid, tid = tid, execname = execname,
			 address = arg1, signal = arg2, code = arg3, handled = this->handled,
			 instruction = uaddr(arg0), registers = this->registers);
	else
		__record(branches = branches(), stack = jstack(), pid = pid, tid = tid, execname = execname,
			 address = arg1, signal = arg2, code = arg3, handled = this->handled,
			 instruction = uaddr(arg0), registers = this->registers);
}
