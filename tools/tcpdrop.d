/*
 * Each TCP packet that the kernel drops, and why.
 *
 * It watches the whole machine. A target only sets how long.
 * --wide adds the kernel's stack.
 */

#pragma D option quiet

BEGIN
/tool_has_heading/
{
	printf("%-24s %5s %-24s %5s %-28s %s\n", "FROM", "PORT", "TO", "PORT", "REASON", "IN");
}

rawtp:skb::kfree_skb
/tool_protocol[args->skb] == IPPROTO_TCP/
{
	this->reason = enumstr(args->reason);
	if (index(this->reason, "SKB_DROP_REASON_") == 0)
		this->reason = substr(this->reason, strlen("SKB_DROP_REASON_"));
	printf("%-24s %5d %-24s %5d %-28s %a\n", this->from = tool_packet[args->skb]->tcps_raddr,
	       this->from_port = tool_packet[args->skb]->tcps_rport, this->to = tool_packet[args->skb]->tcps_laddr,
	       this->to_port = tool_packet[args->skb]->tcps_lport,
	       this->reason, this->function = func(args->location));
	if (tool_is_wide)
		stack();
}
