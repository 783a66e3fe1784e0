/*
 * Finds a container's ID or a pod's UID in the name of one cgroup. This text is compiled twice:
 *into BPF for D's variables, and into Dowse for --container. A name is a position, and the includer
 * defines name_byte() to read there.
 *
 *	Runtime		Cgroups made directly		Made through systemd
 *	Docker		docker/ID			docker-ID.scope
 *	Podman		libpod-ID, libpod-payload-ID	libpod-ID.scope
 *	containerd	NAMESPACE/ID, ...:cri-containerd:ID	cri-containerd-ID.scope,
 *nerdctl-ID.scope CRI-O		crio-ID				crio-ID.scope The kubelet
 *kubepods/[QOS/]podUID		kubepods-[QOS-]podUID.slice, with _ for -
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "abi/container.h"

#define NAME_INLINE static inline __attribute__((always_inline, unused))

NAME_INLINE uint8_t name_byte(uint64_t position);

/* BPF has no constant data here, so a literal must unroll into single comparisons. */
#define NAME_HAS(position, literal)                                                            \
	({                                                                                     \
		uint8_t differs_ = 0;                                                          \
		_Pragma("GCC unroll 16") for (uint64_t i_ = 0; i_ < sizeof(literal) - 1; i_++) \
			differs_ |= name_byte((position) + i_) ^ (literal)[i_];                \
		!differs_;                                                                     \
	})

#define NAME_ENDS_WITH(name, length, literal) \
	((length) >= sizeof(literal) - 1 &&   \
	 NAME_HAS((name) + (length) - (sizeof(literal) - 1), literal))

NAME_INLINE bool name_has_hex(uint64_t position, uint64_t count)
{
	for (uint64_t i = 0; i < count; i++) {
		uint8_t byte = name_byte(position + i);

		if ((uint8_t)(byte - '0') > 9 && (uint8_t)(byte - 'a') > 'f' - 'a')
			return false;
	}
	return true;
}

/* Returns where the ID starts, or 0. conmon, which watches a container, is not inside it. */
NAME_INLINE uint64_t name_find_container_id(uint64_t name, uint64_t length)
{
	if (NAME_ENDS_WITH(name, length, ".scope"))
		length -= sizeof(".scope") - 1;
	if (length < CONTAINER_ID_LENGTH)
		return 0;

	uint64_t before = length - CONTAINER_ID_LENGTH, id = name + before;

	if (before && name_byte(id - 1) != '-' && name_byte(id - 1) != ':')
		return 0;
	if (NAME_ENDS_WITH(name, before, "conmon-"))
		return 0;
	return name_has_hex(id, CONTAINER_ID_LENGTH) ? id : 0;
}

/* Below a cgroup of this name, a bare ID is that of one of Podman's pods. */
NAME_INLINE bool name_holds_podman_pods(uint64_t name)
{
	return NAME_HAS(name, "libpod_parent\0");
}

NAME_INLINE bool name_has_uuid(uint64_t position)
{
	for (uint64_t dash = 8; dash <= 23; dash += 5) {
		if (name_byte(position + dash) != '-' && name_byte(position + dash) != '_')
			return false;
	}
	return name_has_hex(position, 8) && name_has_hex(position + 9, 4) &&
	       name_has_hex(position + 14, 4) && name_has_hex(position + 19, 4) &&
	       name_has_hex(position + 24, 12);
}

NAME_INLINE bool name_ends_with_pod(uint64_t name, uint64_t length)
{
	return length == sizeof("pod") - 1 ? NAME_HAS(name, "pod")
					   : NAME_ENDS_WITH(name, length, "-pod");
}

/* Returns the length of the UID that ends the name's stem, which is all before any dot; or 0. */
NAME_INLINE uint64_t name_pod_uid_length(uint64_t name, uint64_t stem)
{
	if (stem > POD_UID_LENGTH && name_ends_with_pod(name, stem - POD_UID_LENGTH))
		return name_has_uuid(name + stem - POD_UID_LENGTH) ? POD_UID_LENGTH : 0;
	if (stem > STATIC_POD_UID_LENGTH &&
	    name_ends_with_pod(name, stem - STATIC_POD_UID_LENGTH) &&
	    name_has_hex(name + stem - STATIC_POD_UID_LENGTH, STATIC_POD_UID_LENGTH))
		return STATIC_POD_UID_LENGTH;
	return 0;
}
