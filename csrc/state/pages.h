// Saved groups lie in pages, by a hash of their keys, so that a run reads and writes only those
// that its records touch. docs/state.md has the layout. A page's bytes have READ_SLACK after them.
#pragma once

#include "state/lifetimes.h"
#include "state/memory.h"
#include "value/byte_reader.h"

// One group of a page. Start one as `OWNED_SAVED_GROUP SavedGroup group = {0};`.
typedef struct SavedGroup {
    Text bytes, packed_key, variables;
    Value key, first, last;
} SavedGroup;

INLINE void saved_group_end(const SavedGroup *group) {
    release(group->key);
    release(group->first);
    release(group->last);
}
#define OWNED_SAVED_GROUP __attribute__((cleanup(saved_group_end)))

MUST_CHECK bool saved_group_read(Vm *vm, ByteReader *page, SavedGroup *group);

// Appends a group that has begun, whose frame the interpreter then holds. `key` is as packed, and
// `scratch` is any buffer.
MUST_CHECK bool saved_group_write(const Lifetimes *lifetimes, const Memory *memory, Group *group,
                                  Text key, Buffer *scratch, Buffer *page);

// In place of what `out` holds.
MUST_CHECK bool pack_group_key(Vm *vm, Buffer *out, const GroupKey *key);

// Its low bits are the number of the key's page.
uint32_t page_hash(Text packed_key);

// Sets the flag of each page that a row of the shard's lane belongs in.
MUST_CHECK bool pages_of_lane(const Shard *shard, char *flags, size_t page_count);

// Fills an empty chunk with a row for each group, which so has the lane that its records have.
MUST_CHECK bool page_deal(Vm *vm, Text page, Chunk *chunk);

// Appends the groups of one lane of such a chunk.
void page_of_lane(const Chunk *chunk, size_t number, Buffer *page);

// Adds a page's groups to the shard.
MUST_CHECK bool page_load(Lifetimes *lifetimes, const Memory *memory, Text page);
