#include "groups/late_output.h"

#include "shuffle/pack.h"
#include "value/sort.h"

enum { BUCKET_BITS = 14 }; // of a position, which its bucket does not tell

// A record. Two scalars lie in it, and any other pair is packed after it.
typedef struct __attribute__((packed)) LateEntry {
    uint16_t place; // in its bucket's range
    uint8_t key_type, value_type;
    int64_t key, value; // if they are packed, the first is the size of that
} LateEntry;

static bool is_packed(const LateEntry *entry) { return entry->key_type >= TYPE_STRING; }

static size_t entry_size(const LateEntry *entry) {
    return sizeof *entry + (is_packed(entry) ? (size_t)entry->key : 0);
}

static size_t bucket_count(const LateOutput *late, bool of_ends) {
    return late->buckets[of_ends].size / sizeof(Buffer);
}

static size_t all_buckets(const LateOutput *late) {
    return bucket_count(late, false) + bucket_count(late, true);
}

// They are numbered in the order of their positions. It sets `*base` to the first of those.
static Buffer *bucket_at(const LateOutput *late, size_t number, uint64_t *base) {
    bool of_ends = number >= bucket_count(late, false);
    size_t index = of_ends ? number - bucket_count(late, false) : number;
    *base = (of_ends ? ENDS : 0) | (uint64_t)index << BUCKET_BITS;
    return (Buffer *)late->buckets[of_ends].bytes + index;
}

static void empty(Buffer *buffer) {
    buffer_free(buffer);
    *buffer = (Buffer){0};
}

bool late_output_init(LateOutput *late, Budget budget) {
    *late = (LateOutput){.memory = budget.memory, .sorter = sorter_new(budget)};
    return late->sorter;
}

void late_output_finalize(LateOutput *late) {
    uint64_t base;
    for (size_t i = 0; i < all_buckets(late); i++) {
        buffer_free(bucket_at(late, i, &base));
    }
    buffer_free(&late->buckets[0]);
    buffer_free(&late->buckets[1]);
    buffer_free(&late->starts);
    buffer_free(&late->order);
    sorter_free(late->sorter);
}

// Holding

INLINE bool add_entry(Buffer *out, Vm *vm, uint64_t position, Record record) {
    size_t start = out->size;
    LateEntry *entry = (LateEntry *)buffer_room(out, sizeof *entry);
    if (!entry) {
        return false;
    }
    out->size += sizeof *entry;
    entry->place = position & ((1 << BUCKET_BITS) - 1);
    if (LIKELY(record.key.tag < TYPE_STRING && record.value.tag < TYPE_STRING)) {
        entry->key_type = (uint8_t)record.key.tag;
        entry->value_type = (uint8_t)record.value.tag;
        entry->key = record.key.integer;
        entry->value = record.value.integer;
        return true;
    }
    OWNED_PACKER Packer packer = {.vm = vm, .out = out};
    if (!pack(&packer, record.key) || !pack(&packer, record.value) || out->failed) {
        return blame_for_refusal(vm, "a record that does not fit in memory=");
    }
    entry = (LateEntry *)(out->bytes + start);
    *entry =
        (LateEntry){entry->place, TYPE_BYTES, .key = (int64_t)(out->size - start - sizeof *entry)};
    return true;
}

static bool add_to_sorter(LateOutput *late, Vm *vm, uint64_t position, const char *entry) {
    uint64_t key = __builtin_bswap64(position);
    Text payload = {entry, entry_size((const LateEntry *)entry)};
    return sorter_add(vm, late->sorter, (Item){{(char *)&key, sizeof key}, payload});
}

static bool overflow(LateOutput *late, Vm *vm) {
    bool ok = late->has_overflowed = true;
    for (size_t i = 0; ok && i < all_buckets(late); i++) {
        uint64_t base;
        Buffer *bucket = bucket_at(late, i, &base);
        for (size_t at = 0; ok && at < bucket->size;) {
            const LateEntry *entry = (const LateEntry *)(bucket->bytes + at);
            ok = add_to_sorter(late, vm, base + entry->place, bucket->bytes + at);
            at += entry_size(entry);
        }
        empty(bucket);
    }
    return ok;
}

INLINE bool add_to_bucket(LateOutput *late, Vm *vm, uint64_t position, Record record) {
    Buffer *buckets = &late->buckets[position >= ENDS];
    size_t index = (position & ~ENDS) >> BUCKET_BITS;
    while (UNLIKELY(buckets->size <= index * sizeof(Buffer)) && !buckets->failed) {
        buffer_add(buckets, &(Buffer){0}, sizeof(Buffer));
    }
    if (buckets->failed) {
        return false;
    }
    Buffer *bucket = (Buffer *)buckets->bytes + index;
    size_t capacity = bucket->capacity;
    bool ok = add_entry(bucket, vm, position, record);
    late->weight += bucket->capacity - capacity;
    bool fits = late->weight <= late->memory && bucket->size <= MAX_STRING_SIZE / 2;
    return ok && (LIKELY(fits) || overflow(late, vm));
}

static bool hold(LateOutput *late, Vm *vm, const Output *output) {
    const uint64_t *positions = (const uint64_t *)output->positions.bytes;
    OWNED_BUFFER Buffer entry = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < batch_size(output->batch); i++) {
        Record record = batch_record(output->batch, i);
        entry.size = 0;
        ok = late->has_overflowed ? add_entry(&entry, vm, positions[i], record) &&
                                        add_to_sorter(late, vm, positions[i], entry.bytes)
                                  : add_to_bucket(late, vm, positions[i], record);
    }
    return ok;
}

Outcome late_output_hold(LateOutput *late, Vm *vm, Output *output, Outcome outcome) {
    Failure failure = vm->failure; // which comes after the output
    vm->failure = (Failure){0};
    bool ok = hold(late, vm, output);
    batch_clear(output->batch);
    output->positions.size = 0;
    if (!ok) {
        failure_clear(&failure);
        return OUTCOME_SOURCE_FAILED;
    }
    vm->failure = failure;
    return outcome;
}

// Giving

static bool open_next_bucket(LateOutput *late, Vm *vm) {
    if (late->opened > 0) {
        empty(bucket_at(late, late->opened - 1, &late->base));
    }
    const Buffer *bucket = bucket_at(late, late->opened++, &late->base);
    size_t most = bucket->size / sizeof(LateEntry), count = 0;
    size_t *starts = (size_t *)buffer_room(&late->starts, most * sizeof *starts);
    uint32_t *order = (uint32_t *)buffer_room(&late->order, most * sizeof *order);
    SCRATCH int64_t *places = allocate(most, sizeof *places);
    if (!starts || !order || !places) {
        return false;
    }
    for (size_t at = 0; at < bucket->size; count++) {
        const LateEntry *entry = (const LateEntry *)(bucket->bytes + at);
        starts[count] = at;
        places[count] = entry->place;
        at += entry_size(entry);
    }
    late->entries = bucket->bytes;
    late->count = count;
    late->given = 0;
    return rank_keys(vm->heap, places, count, false, order) && vm_poll(vm);
}

// Each of these two finds the next entry, if there is one.

INLINE bool next_in_buckets(LateOutput *late, Vm *vm) {
    while (UNLIKELY(late->given == late->count)) {
        if (late->opened == all_buckets(late)) {
            return true;
        }
        if (!open_next_bucket(late, vm)) {
            return false;
        }
    }
    uint32_t index = ((const uint32_t *)late->order.bytes)[late->given++];
    late->next = late->entries + ((const size_t *)late->starts.bytes)[index];
    late->next_position = late->base + ((const LateEntry *)late->next)->place;
    return true;
}

static bool next_in_sorter(LateOutput *late, Vm *vm) {
    Item item;
    bool ok = sorter_next(vm, late->sorter, &item);
    if (ok && is_item(item)) {
        late->next = item.payload.bytes;
        late->next_position = __builtin_bswap64(load64(item.key.bytes));
    }
    return ok;
}

static bool give_packed(Batch *batch, Vm *vm, Text bytes) {
    OWNED_UNPACKER Unpacker unpacker = {.vm = vm, .reader = reader_over(bytes)};
    OWNED Value key = unpack(&unpacker);
    OWNED Value value = is_absent(key) ? ABSENT : unpack(&unpacker);
    return !is_absent(value) &&
           batch_add(batch, value_copy(&batch->heap, key), value_copy(&batch->heap, value));
}

INLINE bool give_entry(Batch *batch, Vm *vm, const char *bytes) {
    const LateEntry *entry = (const LateEntry *)bytes;
    return is_packed(entry)
               ? give_packed(batch, vm, (Text){bytes + sizeof *entry, (size_t)entry->key})
               : batch_add(batch, (Value){.tag = entry->key_type, .integer = entry->key},
                           (Value){.tag = entry->value_type, .integer = entry->value});
}

Outcome late_output_give(LateOutput *late, Shard *shard, Output *output, uint64_t last) {
    Vm *vm = shard->vm;
    shard->feed.output = output->batch->items;
    while (!feed_is_full(&shard->feed)) {
        if (!late->next &&
            !(late->has_overflowed ? next_in_sorter(late, vm) : next_in_buckets(late, vm))) {
            return OUTCOME_SOURCE_FAILED;
        }
        if (!late->next || late->next_position > last) {
            return OUTCOME_EXHAUSTED;
        }
        shard->position = late->next_position;
        buffer_add(&output->positions, &shard->position, sizeof shard->position);
        if (output->positions.failed || !give_entry(output->batch, vm, late->next)) {
            return OUTCOME_SOURCE_FAILED;
        }
        late->next = NULL;
    }
    return OUTCOME_MORE;
}
