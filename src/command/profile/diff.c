#include "command/profile/diff.h"

struct error *profile_diff(UNUSED int argc, UNUSED char **argv)
{
	return error_new("this build cannot compare profiles");
}
