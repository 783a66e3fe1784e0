/* BPF code includes this too. */
#pragma once

/* What a saved frame pointer leads to. */
enum frame_chain {
	CHAIN_EXACT, /* the caller's, the return address, and the end of the frame */
	CHAIN_LOOSE, /* the first two alone, so from there on tables are of no use */
	CHAIN_NONE,
};
