#include "state/pages.h"

#include "shuffle/pack.h"

// FNV-1a, by Fowler, Noll and Vo. The table's own hash may differ from build to build.
static size_t page_of(const Buffer *key, size_t page_count) {
    uint64_t hash = UINT64_C(0xCBF29CE484222325);
    for (size_t i = 0; i < key->size; i++) {
        hash = (hash ^ (unsigned char)key->bytes[i]) * UINT64_C(0x100000001B3);
    }
    return (hash ^ hash >> 32) & (page_count - 1);
}

static bool pack_group_key(Vm *vm, Buffer *out, const GroupKey *key) {
    OWNED Value value = key_value(vm, key);
    out->size = 0;
    return !is_absent(value) && pack_key(vm, out, value, NULL);
}

bool pages_of_lane(const Shard *shard, char *flags, size_t page_count) {
    OWNED_BUFFER Buffer key = {0};
    const Lane *lane = &shard->lane;
    for (const KeyRun *run = lane->runs; run < lane->runs_end; run++) {
        if (!pack_group_key(shard->vm, &key, chunk_key(lane->chunk, run->key))) {
            return false;
        }
        flags[page_of(&key, page_count)] = 1;
    }
    return true;
}

static bool load_group(Lifetimes *lifetimes, const Memory *memory, const Value *fields,
                       Buffer *scratch) {
    enum { KEY, FIRST, LAST, VARIABLES };
    Shard *shard = lifetimes->shard;
    Vm *vm = shard->vm;
    GroupKey key;
    if (!key_from_values(vm, &key, &fields[KEY], 1, scratch)) {
        return false;
    }
    Group *group = lifetimes_find(lifetimes, &key, (uint64_t)fields[FIRST].integer);
    if (group && (group->has_begun || !is_long(fields[FIRST]) || !is_bytes(fields[VARIABLES]))) {
        return fail(vm, "a saved group is damaged") || vm_classify(vm, "damaged", NULL_VALUE);
    }
    return group && shard_enter(shard, group) &&
           memory_restore(memory, text_of(fields[VARIABLES])) && shard_adopt(shard, group) &&
           (!lifetimes->idle ||
            lifetimes_touch(lifetimes, group,
                            is_long(fields[LAST]) ? fields[LAST].integer : lifetimes->now));
}

bool page_load(Lifetimes *lifetimes, const Memory *memory, Text bytes) {
    enum { FIELD_COUNT = 4 };
    OWNED_BUFFER Buffer scratch = {0};
    OWNED_UNPACKER Unpacker unpacker = {.vm = memory->vm, .reader = reader_over(bytes)};
    bool ok = true;
    while (ok && unpacker.reader.at < unpacker.reader.end) {
        Value fields[FIELD_COUNT];
        for (size_t i = 0; i < FIELD_COUNT; i++) {
            fields[i] = ok ? unpack(&unpacker) : ABSENT;
            ok = !is_absent(fields[i]);
        }
        ok = ok && load_group(lifetimes, memory, fields, &scratch);
        for (size_t i = 0; i < FIELD_COUNT; i++) {
            release(fields[i]);
        }
    }
    return ok;
}

size_t pages_count_groups(const Shard *shard) {
    size_t count = 0;
    for (size_t i = 0; i < shard->table.count; i++) {
        count += group_at(&shard->table, i)->has_begun;
    }
    return count;
}

static bool add_group(Vm *vm, SavedPage *page, const Buffer *key, uint64_t first, Value last,
                      const Buffer *variables) {
    Buffer *out = &page->bytes;
    OWNED_PACKER Packer packer = {.vm = vm, .out = out};
    int64_t time = is_long(last) ? last.integer : INT64_MAX;
    page->earliest = page->count++ == 0 ? time : MIN(page->earliest, time);
    buffer_add(out, key->bytes, key->size);
    bool ok = out->bytes && pack(&packer, long_value((int64_t)first)) &&
              pack(&packer, is_long(last) ? last : NULL_VALUE);
    buffer_add_byte(out, CODE_BYTES);
    buffer_add_varint(out, variables->size);
    if (variables->size > 0) {
        buffer_add(out, variables->bytes, variables->size);
    }
    return ok && !out->failed;
}

bool pages_save(const Lifetimes *lifetimes, const Memory *memory, SavedPage *pages,
                size_t page_count) {
    Shard *shard = lifetimes->shard;
    OWNED_BUFFER Buffer key = {0};
    OWNED_BUFFER Buffer variables = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < shard->table.count; i++) {
        Group *group = group_at(&shard->table, i);
        variables.size = 0;
        ok = !group->has_begun ||
             (pack_group_key(shard->vm, &key, &group->key) && shard_enter(shard, group) &&
              memory_save(memory, &variables) &&
              add_group(shard->vm, &pages[page_of(&key, page_count)], &key, group->first,
                        last_time_of(lifetimes, group), &variables));
    }
    return ok;
}
