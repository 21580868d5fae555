// Groups in their saved form, in memory or past its budget in a file, sorted so that those of a
// page come together however many pages there are. Rows may wait there too, each after its group.
#pragma once

#include "shuffle/sorter.h"
#include "state/pages.h"

// It starts as all zeros, and is then given a sorter. Everything is added before anything is taken.
typedef struct Shelf {
    Sorter *sorter;
    size_t group_count;
    Item next; // once shelf_peek has found it, and until it is taken, which leaves NO_ITEM
    Buffer sort_key, key, variables, bytes;
} Shelf;

typedef struct SavedPage {
    size_t number;
    uint32_t rank; // among the pages, as a shelf gives them
    Buffer bytes;
    int64_t count;    // of its groups
    int64_t earliest; // of their last times
} SavedPage;

void shelf_finalize(Shelf *shelf);

// Takes every group out of the shard.
MUST_CHECK bool shelf_add_groups(Shelf *shelf, const Lifetimes *lifetimes, const Memory *memory);

MUST_CHECK bool shelf_add_page(Shelf *shelf, Vm *vm, Text page);
MUST_CHECK bool shelf_add_row(Shelf *shelf, Vm *vm, const Chunk *chunk, size_t row,
                              Provenance provenance);

// Sets `next`, which is NO_ITEM after the last.
MUST_CHECK bool shelf_peek(Shelf *shelf, Vm *vm);

bool item_is_row(Item item);

// What an item has in common with the others of its group, and with no more.
Text item_group(Item item);

// From a shelf that has no rows, into a page that is all zeros. It stays empty after the last.
MUST_CHECK bool shelf_take_page(Shelf *shelf, Vm *vm, size_t page_count, SavedPage *page);
