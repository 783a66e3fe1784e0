/*
 * The features of BPF that compiled programs take for granted. Linux 6.1 is the first release with
 * all of them, but distributions backport them, so each is tried and no version is read.
 */
#pragma once

#include "base/error.h"

/* Names the first that the kernel lacks. The caller must know that it may load tracing programs. */
MUST_USE struct error *baseline_check(void);

/* Gives baseline_check()'s error if there is one to be had, and else NULL. For after a failure. */
MUST_USE struct error *baseline_diagnose(void);
