/* Finds what the unwinder must know of this kernel and processor. */
#pragma once

#include "abi/ustack.h"
#include "types/type.h"

MUST_USE struct error *unwind_setup_fill(struct type_store *types, struct unwind_setup *setup);
