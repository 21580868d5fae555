// Memory for the columns of short series, which a script may make and drop by the hundred for each
// record. Each thread keeps some that it has freed, as malloc keeps only a few of a size at hand.
#pragma once

#include "value/support.h"

enum { SMALL_BLOCK_LIMIT = 1 << 10 }; // sizes are below this

// NULL if memory runs out. Any thread may free it.
void *small_block_new(size_t size);
void small_block_free(void *block, size_t size);

// The sizes of all that this thread has ever been given.
size_t small_bytes_given(void);
