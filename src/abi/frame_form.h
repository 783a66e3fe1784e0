/* How much is shown of a frame. A probe sends this with each place that it records. */
#pragma once

enum frame_form {
	FORM_STACK,    /* a line for each inlined function too, with " at path:line" */
	FORM_ADDRESS,  /* module`function+0x1c at path:line */
	FORM_FUNCTION, /* module`function */
	FORM_MODULE,
	FORM_BRIEF, /* module`function+0x1c (file.c:12) */
};
