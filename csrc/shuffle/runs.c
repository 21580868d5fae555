#include "shuffle/runs.h"

void run_finalize(Run *run) {
    buffer_free(&run->blocks);
    buffer_free(&run->block);
    *run = (Run){0};
}

static void empty_block(Run *run, size_t block_size) {
    run->block.size = 0;
    if (run->block.capacity > 4 * block_size) {
        buffer_free(&run->block);
        run->block = (Buffer){0};
    }
}

bool run_flush(Vm *vm, Spill *spill, Run *run, size_t block_size) {
    RunBlock written = {0};
    if (run->block.failed) {
        return false;
    }
    if (run->block.size > 0) {
        if (!spill_write(vm, spill, (Text){run->block.bytes, run->block.size}, &written.region)) {
            return false;
        }
        buffer_add(&run->blocks, &written, sizeof written);
    }
    empty_block(run, block_size);
    return !run->blocks.failed;
}

bool run_append(Vm *vm, Spill *spill, Run *run, size_t block_size, const Run *other,
                uint64_t base) {
    if (!run_flush(vm, spill, run, block_size)) {
        return false;
    }
    const RunBlock *blocks = (const RunBlock *)other->blocks.bytes;
    for (size_t i = 0; i < other->blocks.size / sizeof *blocks; i++) {
        buffer_add(&run->blocks, &(RunBlock){blocks[i].region, base}, sizeof *blocks);
    }
    return !run->blocks.failed;
}

bool run_load(Vm *vm, Spill *spill, Run *run) {
    if (run->blocks_read == run->blocks.size / sizeof(RunBlock)) {
        run_finalize(run);
        return true;
    }
    RunBlock next = ((const RunBlock *)run->blocks.bytes)[run->blocks_read++];
    Region region = next.region;
    run->base = next.base;
    empty_block(run, region.size);
    if (!spill_read(vm, spill, region, &run->block)) {
        return false;
    }
    spill_discard(spill, region);
    run->unread = reader_over((Text){run->block.bytes, run->block.size});
    return true;
}

// Merging, by a tree of losers: see Knuth, The Art of Computer Programming, section 5.4.1. Node 0
// holds the winner, and the leaves, which are not stored, start at the count of runs.

typedef struct Contender {
    uint64_t prefix; // the first eight bytes of its key, which decide most contests
    size_t run;
} Contender;

static const size_t VACANT = SIZE_MAX;

static bool wins_tie(const Merge *merge, size_t run, size_t other) {
    Item a = merge->heads[run], b = merge->heads[other];
    if (!is_item(a) || !is_item(b)) {
        return is_item(a);
    }
    int order = memcmp(a.key.bytes, b.key.bytes, MIN(a.key.size, b.key.size));
    return order != 0                 ? order < 0
           : a.key.size != b.key.size ? a.key.size < b.key.size
                                      : run < other;
}

// Reads a run's next item, and plays it up the tree as far as the root, or a vacant node.
INLINE bool advance(Vm *vm, Merge *merge, size_t run) {
    Item *head = &merge->heads[run];
    if (!run_next(vm, merge->spill, &merge->runs[run], head)) {
        return false;
    }
    __builtin_prefetch(merge->runs[run].unread.at + 128); // the processor cannot follow so many
    Contender winner = {UINT64_MAX, run};
    if (is_item(*head)) {
        uint64_t word = load64(head->key.bytes);
        winner.prefix =
            __builtin_bswap64(head->key.size < 8 ? low_bytes(word, head->key.size) : word);
    }
    size_t node = (merge->count + run) / 2;
    for (; node > 0 && merge->tree[node].run != VACANT; node /= 2) {
        Contender rival = merge->tree[node];
        bool loses = UNLIKELY(rival.prefix == winner.prefix)
                         ? wins_tie(merge, rival.run, winner.run)
                         : rival.prefix < winner.prefix;
        // An exchange by masks, as a branch would be mispredicted half the time.
        uint64_t mask = -(uint64_t)loses;
        Contender change = {(rival.prefix ^ winner.prefix) & mask, (rival.run ^ winner.run) & mask};
        merge->tree[node] = (Contender){rival.prefix ^ change.prefix, rival.run ^ change.run};
        winner = (Contender){winner.prefix ^ change.prefix, winner.run ^ change.run};
    }
    merge->tree[node] = winner;
    return true;
}

bool merge_start(Vm *vm, Merge *merge, Spill *spill, Run *runs, size_t count) {
    assert(count > 0);
    *merge = (Merge){
        spill, runs, count, allocate(count, sizeof(Item)), allocate(count, sizeof(Contender)),
        false};
    bool ok = merge->heads && merge->tree;
    for (size_t i = 0; ok && i < count; i++) {
        merge->tree[i].run = VACANT;
    }
    for (size_t i = 0; ok && i < count; i++) {
        ok = advance(vm, merge, i);
    }
    return ok;
}

void merge_finalize(Merge *merge) {
    free(merge->heads);
    free(merge->tree);
    *merge = (Merge){0};
}

bool merge_next(Vm *vm, Merge *merge, Item *item) {
    if (merge->has_given && !advance(vm, merge, merge->tree[0].run)) {
        return false;
    }
    merge->has_given = true;
    *item = merge->heads[merge->tree[0].run];
    return true;
}

bool runs_merge(Vm *vm, Spill *spill, Run *runs, size_t count, size_t block_size, Run *merged) {
    Merge merge;
    Item item;
    bool ok = merge_start(vm, &merge, spill, runs, count);
    while (ok && (ok = merge_next(vm, &merge, &item)) && is_item(item)) {
        ok = run_add(vm, spill, merged, block_size, item);
    }
    merge_finalize(&merge);
    return ok && run_end(vm, spill, merged);
}
