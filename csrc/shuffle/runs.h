// Runs of items in a spill file, and the merging of runs that are sorted.
#pragma once

#include "shuffle/spill.h"
#include "value/byte_reader.h"

// As bytes, each part comes after its size. An item that is read has READ_SLACK after it.
typedef struct Item {
    Text key, payload;
} Item;

// What follows the last.
#define NO_ITEM ((Item){0})
INLINE bool is_item(Item item) { return item.key.bytes; }

// Returns the end. Most texts here are short, and take two moves that overlap in place of a call.
INLINE char *text_copy(char *out, Text text) {
    size_t size = text.size;
    if (size > 32) {
        memcpy(out, text.bytes, size);
    } else if (size > 16) {
        memcpy(out, text.bytes, 16);
        memcpy(out + size - 16, text.bytes + size - 16, 16);
    } else if (size >= 8) {
        memcpy(out, text.bytes, 8);
        memcpy(out + size - 8, text.bytes + size - 8, 8);
    } else if (size >= 4) {
        memcpy(out, text.bytes, 4);
        memcpy(out + size - 4, text.bytes + size - 4, 4);
    } else if (size > 0) {
        out[0] = text.bytes[0];
        out[size / 2] = text.bytes[size / 2];
        out[size - 1] = text.bytes[size - 1];
    }
    return out + size;
}

// The same, after its size.
INLINE char *text_write(char *out, Text text) {
    return text_copy(varint_write(out, text.size), text);
}

INLINE Item next_item(ByteReader *reader) {
    Text key = next_text(reader);
    return (Item){key, next_text(reader)};
}

// Some whole items of a run.
typedef struct RunBlock {
    Region region;
    uint64_t base; // what the places of its fragments are counted from, if it has such
} RunBlock;

// Written from first to last, and then read once. It starts as all zeros.
typedef struct Run {
    Buffer blocks; // those in the file
    size_t blocks_read;
    Buffer block;      // the one being written or read
    ByteReader unread; // of that block
    uint64_t base;     // likewise
} Run;

void run_finalize(Run *run);

// Writes what it holds as a block, and keeps the memory unless that was long.
MUST_CHECK bool run_flush(Vm *vm, Spill *spill, Run *run, size_t block_size);

// After the last item, and before the first is read.
MUST_CHECK INLINE bool run_end(Vm *vm, Spill *spill, Run *run) {
    return run_flush(vm, spill, run, 0);
}

// For a caller that has added whole items to `run->block` itself.
MUST_CHECK INLINE bool run_flush_if_full(Vm *vm, Spill *spill, Run *run, size_t block_size) {
    return run->block.size < block_size ? !run->block.failed
                                        : run_flush(vm, spill, run, block_size);
}

MUST_CHECK INLINE bool run_add(Vm *vm, Spill *spill, Run *run, size_t block_size, Item item) {
    Buffer *block = &run->block;
    char *room =
        buffer_room(block, item.key.size + item.payload.size + 2 * (size_t)MAX_VARINT_SIZE);
    if (room) {
        block->size += (size_t)(text_write(text_write(room, item.key), item.payload) - room);
    }
    return run_flush_if_full(vm, spill, run, block_size);
}

// Adds the items of another run in the same file, which has ended.
MUST_CHECK bool run_append(Vm *vm, Spill *spill, Run *run, size_t block_size, const Run *other,
                           uint64_t base);

// Moves `run->unread` to the next block. It is empty after the last.
MUST_CHECK bool run_load(Vm *vm, Spill *spill, Run *run);

// The item is good until the next call.
MUST_CHECK INLINE bool run_next(Vm *vm, Spill *spill, Run *run, Item *item) {
    if (UNLIKELY(run->unread.at == run->unread.end) && !run_load(vm, spill, run)) {
        return false;
    }
    *item = run->unread.at == run->unread.end ? NO_ITEM : next_item(&run->unread);
    return true;
}

// The items of sorted runs in the byte order of their keys, and then in the order of the runs.
typedef struct Merge {
    Spill *spill;
    Run *runs; // borrowed
    size_t count;
    Item *heads;
    struct Contender *tree;
    bool has_given;
} Merge;

// `count` is not 0. Finalize it even if this fails.
MUST_CHECK bool merge_start(Vm *vm, Merge *merge, Spill *spill, Run *runs, size_t count);
void merge_finalize(Merge *merge);

// The item is good until the next call.
MUST_CHECK bool merge_next(Vm *vm, Merge *merge, Item *item);

// Merges runs into a new one, and ends that.
MUST_CHECK bool runs_merge(Vm *vm, Spill *spill, Run *runs, size_t count, size_t block_size,
                           Run *merged);
