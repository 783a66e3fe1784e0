/* cmocka, with the headers that it needs first. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/error.h"

#define TEST(name) static void name(UNUSED void **state)

#define assert_ok(call)                                                 \
	do {                                                            \
		struct error *error_ = (call);                          \
		assert_string_equal(error_ ? error_->message : "", ""); \
	} while (0)
