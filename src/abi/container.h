/* The sizes of the names of cgroups, containers and pods. */
#pragma once

enum {
	LONGEST_CGROUP_NAME = 255,
	CONTAINER_ID_LENGTH = 64,
	POD_UID_LENGTH = 36,
	STATIC_POD_UID_LENGTH = 32, /* a hash of the pod's file, with no dashes */
};
