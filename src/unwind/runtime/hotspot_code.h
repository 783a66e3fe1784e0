/* Reads a Java method's names and line table. These are members of hotspot_runtime. */
#pragma once

#include "unwind/runtime/runtime.h"

const void *hotspot_read_code(const struct sent_code *sent);
void hotspot_name_frame(const void *code, int64_t position, script_place_list *places);
