// The side of a shuffle that records go in at. group_source.c has the other.
#include "shuffle/shuffle.h"

#include "series/column_memory.h"
#include "series/series.h"
#include "shuffle/pack.h"

// The table has half the budget. The rest is for its growing, and for records on their way.
static size_t table_share(size_t memory) { return memory / 2; }

static void free_batch(Batch *batch) {
    if (batch) {
        batch->source.free(&batch->source);
    }
}

static bool start_keeping(Shuffle *shuffle) {
    shuffle->kept = batch_new();
    shuffle->site.kept = shuffle->kept ? shuffle->kept->items : NULL;
    return shuffle->kept;
}

Shuffle *shuffle_new(Budget budget, bool scatters) {
    Shuffle *shuffle = calloc(1, sizeof *shuffle);
    if (!shuffle) {
        return NULL;
    }
    shuffle->references = 1;
    shuffle->site.memory = budget.memory;
    grouper_init(&shuffle->grouper, &shuffle->site, table_share(budget.memory), 0);
    if (!spill_init(&shuffle->site.spill, budget.folder) || !(scatters || start_keeping(shuffle))) {
        shuffle_release(shuffle);
        return NULL;
    }
    return shuffle;
}

void shuffle_release(Shuffle *shuffle) {
    if (!shuffle || --shuffle->references > 0) {
        return;
    }
    merge_finalize(&shuffle->merge);
    grouper_finalize(&shuffle->grouper);
    spill_finalize(&shuffle->site.spill);
    free_batch(shuffle->kept);
    free_batch(shuffle->odd_keys);
    buffer_free(&shuffle->scratch);
    shuffle_release(shuffle->trunk);
    free(shuffle);
}

static size_t count_kept(const Shuffle *shuffle) {
    return shuffle->kept ? shuffle->kept->items->size : 0;
}

size_t shuffle_weight(const Shuffle *shuffle) {
    size_t kept = count_kept(shuffle) > 0 ? heap_weight(&shuffle->kept->heap) : 0;
    return key_table_weight(&shuffle->grouper.table) + kept;
}

// Packing

// Whether a failure to pack can be got round, as the value may stay in memory. If so it is undone.
static bool may_keep_instead(Vm *vm, Shuffle *shuffle, size_t start, const char *subject) {
    if (!shuffle->kept || !is_packing_refused(vm)) {
        return blame_for_refusal(vm, subject);
    }
    failure_clear(&vm->failure);
    shuffle->scratch.size = start;
    return true;
}

static bool pack_value_slowly(Vm *vm, Shuffle *shuffle, Value value, bool keeps_heavy) {
    List *kept = shuffle->kept ? shuffle->kept->items : NULL;
    size_t start = shuffle->scratch.size;
    OWNED_PACKER Packer packer = {vm, &shuffle->scratch, .kept = keeps_heavy ? kept : NULL};
    return pack_slowly(&packer, value, 0) ||
           (may_keep_instead(vm, shuffle, start, "a value for reduce=") && kept &&
            pack_kept(&packer, kept->size) && list_push(kept, value_copy(heap_of(kept), value)));
}

// Such a key is known by a number, which only keys that a MAP would take for it share.
COLD static bool pack_odd_key(Vm *vm, Shuffle *shuffle, Value key) {
    if (!shuffle->odd_keys && !(shuffle->odd_keys = batch_new())) {
        return false;
    }
    Batch *holder = shuffle->odd_keys;
    if (batch_size(holder) == 0 && !batch_add(holder, NULL_VALUE, map_new(&holder->heap, 0))) {
        return false;
    }
    Map *numbers = batch_record(holder, 0).value.map;
    const Value *known = map_find(numbers, key);
    size_t number = known ? (size_t)known->integer : numbers->size;
    return (known ||
            map_put(numbers, value_copy(&holder->heap, key), long_value((int64_t)number))) &&
           pack_kept(&(Packer){.vm = vm, .out = &shuffle->scratch}, number);
}

// Packs the key, and after it the first key if that is needed.
static bool pack_key_slowly(Vm *vm, Shuffle *shuffle, Value key, size_t *key_end) {
    size_t start = shuffle->scratch.size;
    bool is_lossy;
    if (!pack_key(vm, &shuffle->scratch, key, &is_lossy)) {
        if (!may_keep_instead(vm, shuffle, start, "a key for reduce=") ||
            !pack_odd_key(vm, shuffle, key)) {
            return false;
        }
        is_lossy = true;
    }
    *key_end = shuffle->scratch.size;
    return !is_lossy || pack_value_slowly(vm, shuffle, key, false);
}

// Their parts lie one after another.
static void locate_fragments(Fragment *fragments, size_t count, const char *bytes) {
    for (Fragment *fragment = fragments; fragment < fragments + count; fragment++) {
        fragment->key.bytes = bytes;
        fragment->first_key.bytes = bytes += fragment->key.size;
        fragment->values.bytes = bytes += fragment->first_key.size;
        bytes += fragment->values.size;
    }
}

// Packs a few records from `first` on, and counts them. It stops after one that has values kept.
static bool pack_records(Vm *vm, Shuffle *shuffle, const Batch *batch, size_t first,
                         Fragment *fragments, size_t *count) {
    const Value *items = batch->items->items + 2 * first;
    size_t most = MIN(batch_size(batch) - first, FRAGMENTS_AT_A_TIME);
    size_t i = 0, kept = count_kept(shuffle);
    Buffer *out = &shuffle->scratch;
    out->size = 0;
    for (; i < most && out->size < FULL_BATCH_BYTES && count_kept(shuffle) == kept; i++) {
        Value key = items[2 * i], value = items[2 * i + 1];
        size_t start = out->size, key_end;
        if (LIKELY(pack_in_place(out, key))) {
            key_end = out->size;
        } else if (!pack_key_slowly(vm, shuffle, key, &key_end)) {
            return false;
        }
        size_t value_start = out->size;
        if (!pack_in_place(out, value) &&
            !pack_value_slowly(vm, shuffle, value, !shuffle->grouper.partitions)) {
            return false;
        }
        fragments[i] = (Fragment){{NULL, key_end - start},
                                  {NULL, value_start - key_end},
                                  {NULL, out->size - value_start},
                                  1,
                                  shuffle->records++};
    }
    locate_fragments(fragments, i, out->bytes); // only now that the buffer has stopped moving
    *count = i;
    return true;
}

// Spilling

// Packs some values again, with no reference to `old`. Gives their new size.
static bool repack(Vm *vm, Shuffle *shuffle, const List *old, Text *values) {
    size_t start = shuffle->scratch.size;
    for (ByteReader reader = reader_over(*values); reader.at < reader.end;) {
        OWNED_UNPACKER Unpacker unpacker = {vm, reader, old, ABSENT};
        OWNED Value value = unpack(&unpacker);
        if (is_absent(value) || !pack_value_slowly(vm, shuffle, value, false)) {
            return false;
        }
        reader = unpacker.reader;
    }
    values->size = shuffle->scratch.size - start;
    return true;
}

static bool repack_group(Vm *vm, Shuffle *shuffle, const List *old, Fragment *group) {
    shuffle->scratch.size = 0;
    buffer_add(&shuffle->scratch, group->key.bytes, group->key.size);
    if (!repack(vm, shuffle, old, &group->first_key) || !repack(vm, shuffle, old, &group->values)) {
        return false;
    }
    locate_fragments(group, 1, shuffle->scratch.bytes);
    return true;
}

static bool spill_table(Vm *vm, Shuffle *shuffle) {
    Grouper *grouper = &shuffle->grouper;
    Batch *old = shuffle->kept;
    bool ok = start_keeping(shuffle) && grouper_start_partitions(grouper);
    for (size_t i = 0; ok && i < grouper->table.count; i++) {
        Fragment group = whole_group(&grouper->table.groups[i]);
        ok = (old->items->size == 0 || repack_group(vm, shuffle, old->items, &group)) &&
             grouper_add(vm, grouper, &group, 1);
    }
    key_table_clear(&grouper->table);
    free_batch(old);
    return ok;
}

static bool add_fragments(Vm *vm, Shuffle *shuffle, const Fragment *fragments, size_t count) {
    Grouper *grouper = &shuffle->grouper;
    return grouper_add(vm, grouper, fragments, count) && vm_pace(vm, count) &&
           (grouper->partitions || !shuffle->kept || shuffle_weight(shuffle) <= grouper->memory ||
            spill_table(vm, shuffle));
}

// Adding

// Moves the points of the last `count` kept values into the order of their groups, which is the
// order that they will be freed in. What MERGE makes then fits where its pieces were.
static bool line_up_kept(Vm *vm, const List *kept, const int64_t *groups, size_t count) {
    enum { MOST_HOLDERS = 3 }; // this, the batch and the script: one with more is best shared
    SCRATCH uint32_t *order = allocate(count, sizeof *order);
    if (!order || !rank_keys(vm->heap, groups, count, false, order)) {
        return false;
    }
    ColumnRow row = {0};
    for (size_t i = 0; i < count; i++) {
        Value value = kept->items[kept->size - count + order[i]];
        Series *series = is_series(value) ? value.series : NULL;
        if (series && series->ticks && column_header(series->ticks)->references <= MOST_HOLDERS) {
            for (size_t c = 0; c < COUNT_OF(series->columns); c++) {
                series->columns[c] =
                    column_move_to_row(series->columns[c], series->size * sizeof(Cell), &row);
            }
        }
    }
    column_row_end(&row);
    return true;
}

bool shuffle_add(Vm *vm, Shuffle *shuffle, const Batch *batch) {
    const Grouper *grouper = &shuffle->grouper;
    OWNED_BUFFER Buffer groups = {0}; // of each value that is kept
    shuffle->holds_code |= batch->heap.holds_code;
    Fragment fragments[FRAGMENTS_AT_A_TIME];
    for (size_t done = 0, count; done < batch_size(batch); done += count) {
        size_t kept = count_kept(shuffle);
        if (!pack_records(vm, shuffle, batch, done, fragments, &count) ||
            !add_fragments(vm, shuffle, fragments, count)) {
            return false;
        }
        for (; !grouper->partitions && kept < count_kept(shuffle); kept++) {
            size_t group = key_table_index(&grouper->table, fragments[count - 1].key);
            buffer_add(&groups, &group, sizeof group);
        }
    }
    return !groups.failed && (grouper->partitions || groups.size == 0 ||
                              line_up_kept(vm, shuffle->kept->items, (int64_t *)groups.bytes,
                                           groups.size / sizeof(int64_t)));
}

bool shuffle_parcel(Vm *vm, Shuffle *shuffle, const Batch *batch, Buffer *parcel, bool *is_packed) {
    Fragment fragments[FRAGMENTS_AT_A_TIME];
    size_t start = parcel->size;
    *is_packed = !batch->heap.holds_code;
    for (size_t done = 0, count; *is_packed && done < batch_size(batch); done += count) {
        if (!pack_records(vm, shuffle, batch, done, fragments, &count)) {
            return false;
        }
        for (size_t i = 0; i < count; i++) {
            fragments[i].first = 0; // the gatherer counts for itself
            buffer_add_fragment(parcel, &fragments[i]);
        }
        *is_packed = count_kept(shuffle) == 0 && !shuffle->odd_keys;
    }
    parcel->size = *is_packed ? parcel->size : start;
    return !parcel->failed;
}

bool shuffle_scatter(Vm *vm, Shuffle *shuffle, Buffer *buckets, size_t count) {
    KeyTable *table = &shuffle->grouper.table;
    bool ok = true;
    for (size_t i = 0; ok && i < table->count; i++) {
        Fragment group = whole_group(&table->groups[i]);
        Buffer *bucket = &buckets[siphash(0, 0, group.key.bytes, group.key.size) % count];
        group.first = 0; // the gatherer counts for itself
        buffer_add_fragment(bucket, &group);
        ok = !bucket->failed && vm_pace(vm, 1);
    }
    key_table_clear(table);
    return ok;
}

bool shuffle_gather(Vm *vm, Shuffle *shuffle, Text bucket) {
    Fragment fragments[FRAGMENTS_AT_A_TIME];
    for (ByteReader reader = reader_over(bucket); reader.at < reader.end;) {
        size_t count = 0;
        for (; count < FRAGMENTS_AT_A_TIME && reader.at < reader.end; count++) {
            read_fragment(&reader, &fragments[count]);
            fragments[count].first = shuffle->records++;
            if (reader.failed || fragments[count].count > fragments[count].values.size) {
                return fail(vm, "what a task sent to reduce= is damaged");
            }
        }
        if (!add_fragments(vm, shuffle, fragments, count)) {
            return false;
        }
    }
    return true;
}

bool shuffle_branch(Shuffle *shuffle, Shuffle *trunk, size_t threads) {
    shuffle->trunk = trunk;
    trunk->references++;
    return grouper_start_branch(&shuffle->grouper, &trunk->grouper, threads);
}

bool shuffle_adopt(Vm *vm, Shuffle *shuffle, const Shuffle *branch) {
    uint64_t base = shuffle->records;
    shuffle->records += branch->records;
    return grouper_adopt(vm, &shuffle->grouper, &branch->grouper, base);
}

bool shuffle_end(Vm *vm, Shuffle *shuffle, size_t *partitions) {
    Grouper *grouper = &shuffle->grouper;
    buffer_free(&shuffle->scratch);
    shuffle->scratch = (Buffer){0};
    *partitions = grouper->partitions ? grouper->partition_count : 0;
    return !grouper->partitions || grouper_end_partitions(vm, grouper);
}

bool shuffle_regroup(Vm *vm, const Shuffle *shuffle, size_t partition, size_t threads) {
    return grouper_regroup(vm, &shuffle->grouper, partition,
                           table_share(shuffle->site.memory) / threads);
}
