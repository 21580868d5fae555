// Finds where the blocks of a bzip2 file start, which may be at any bit.
#pragma once

#include "value/support.h"

// The first bit, from `from` on, of a marker that starts a block or ends a stream; -1 if there is
// none. Bits count from the highest of the first byte.
int64_t bzip2_find_marker(const unsigned char *bytes, size_t size, size_t from);
