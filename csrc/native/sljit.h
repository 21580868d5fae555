// sljit, whose source comes with PCRE2's: see setup.py.
#pragma once

#define SLJIT_VERBOSE 0
#ifdef NDEBUG
#define SLJIT_DEBUG 0
#else
#define SLJIT_DEBUG 1
#define SLJIT_ARGUMENT_CHECKS 1
#endif

#include <sljitLir.h>
