/* BPF code includes this too. */
#pragma once

/* What a saved frame pointer leads to. */
enum frame_chain {
	CHAIN_EXACT, /* the caller's frame pointer, the return address and the CFA */
	CHAIN_LOOSE, /* no CFA, so unwind tables are of no use from there on */
	CHAIN_NONE,
};
