// Memory for columns, from any thread. A job that fills a thousand series makes thousands of blocks
// too small for malloc to give huge pages, so those of middling size are cut from regions that have
// them.
#pragma once

#include "value/support.h"

// As realloc and free, but the caller says how large the block was. A new one is NULL and 0.
void *column_memory_resize(void *memory, size_t old_size, size_t size);
void column_memory_free(void *memory, size_t size);

// Blocks that lie one after another. Freed in that order, they make a hole that larger ones can
// use. It starts as all zeros.
typedef struct ColumnRow {
    struct Block *rest;
} ColumnRow;

// NULL if a block of that size has no place in a row, or memory runs out.
void *column_row_allocate(ColumnRow *row, size_t size);
void column_row_end(ColumnRow *row);
