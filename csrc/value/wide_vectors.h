// For a function whose loops have no branch, and which is called once for many items. GCC then
// makes a copy for each generation of x86-64, and the loader picks one.
#pragma once

#include <stdlib.h> // for __GLIBC__

#if defined(__x86_64__) && defined(__GLIBC__) && __GNUC__ >= 12 && !defined(__SANITIZE_THREAD__)
#define WIDE_VECTORS __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define WIDE_VECTORS
#endif
