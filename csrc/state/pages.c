#include "state/pages.h"

#include "shuffle/pack.h"

static bool refuse(Vm *vm) {
    return fail(vm, "a saved group is damaged") || vm_classify(vm, "damaged", NULL_VALUE);
}

bool saved_group_read(Vm *vm, ByteReader *page, SavedGroup *group) {
    OWNED_UNPACKER Unpacker unpacker = {.vm = vm, .reader = *page};
    ByteReader *reader = &unpacker.reader;
    if (is_absent(group->key = unpack(&unpacker))) {
        return false;
    }
    group->packed_key = (Text){page->at, (size_t)(reader->at - page->at)};
    if (is_absent(group->first = unpack(&unpacker)) || is_absent(group->last = unpack(&unpacker))) {
        return false;
    }
    if (next_byte(reader) != CODE_BYTES) {
        return refuse(vm);
    }
    group->variables = next_text(reader);
    group->bytes = (Text){page->at, (size_t)(reader->at - page->at)};
    *page = *reader;
    return (!reader->failed && is_long(group->first)) || refuse(vm);
}

bool saved_group_write(const Lifetimes *lifetimes, const Memory *memory, Group *group, Text key,
                       Buffer *scratch, Buffer *page) {
    OWNED_PACKER Packer packer = {.vm = memory->vm, .out = page};
    Value last = last_time_of(lifetimes, group);
    scratch->size = 0;
    buffer_add(page, key.bytes, key.size);
    bool ok = page->bytes && shard_enter(lifetimes->shard, group) && memory_save(memory, scratch) &&
              pack(&packer, long_value((int64_t)group->first)) &&
              pack(&packer, is_long(last) ? last : NULL_VALUE);
    buffer_add_byte(page, CODE_BYTES);
    buffer_add_varint(page, scratch->size);
    if (scratch->size > 0) {
        buffer_add(page, scratch->bytes, scratch->size);
    }
    return ok && !page->failed;
}

bool pack_group_key(Vm *vm, Buffer *out, const GroupKey *key) {
    OWNED Value value = key_value(vm, key);
    out->size = 0;
    return !is_absent(value) && pack_key(vm, out, value, NULL);
}

// FNV-1a, by Fowler, Noll and Vo. The table's own hash may differ from build to build.
uint32_t page_hash(Text packed_key) {
    uint64_t hash = UINT64_C(0xCBF29CE484222325);
    for (size_t i = 0; i < packed_key.size; i++) {
        hash = (hash ^ (unsigned char)packed_key.bytes[i]) * UINT64_C(0x100000001B3);
    }
    return (uint32_t)(hash ^ hash >> 32);
}

bool pages_of_lane(const Shard *shard, char *flags, size_t page_count) {
    OWNED_BUFFER Buffer key = {0};
    const Lane *lane = &shard->lane;
    for (const KeyRun *run = lane->runs; run < lane->runs_end; run++) {
        if (!pack_group_key(shard->vm, &key, chunk_key(lane->chunk, run->key))) {
            return false;
        }
        flags[page_hash((Text){key.bytes, key.size}) & (page_count - 1)] = 1;
    }
    return true;
}

bool page_deal(Vm *vm, Text page, Chunk *chunk) {
    OWNED_BUFFER Buffer scratch = {0};
    for (ByteReader reader = reader_over(page); reader.at < reader.end; chunk->count++) {
        OWNED_SAVED_GROUP SavedGroup saved = {0};
        GroupKey key;
        if (!saved_group_read(vm, &reader, &saved) ||
            !key_from_values(vm, &key, &saved.key, 1, &scratch) || !chunk_reserve(chunk, 1, 1) ||
            !number_key(&chunk->numbering, &key, &chunk->key_numbers[chunk->count]) ||
            !chunk_put_stored(chunk, 0, string_view(saved.bytes.bytes, saved.bytes.size, false))) {
            return false;
        }
    }
    return chunk_seal(chunk);
}

void page_of_lane(const Chunk *chunk, size_t number, Buffer *page) {
    Lane lane = {0};
    for (lane_open(&lane, chunk, number, 0); lane.next < lane.end; lane.next++) {
        Text group = text_of(stored_cell(chunk, 0, lane.rows[lane.next]));
        buffer_add(page, group.bytes, group.size);
    }
}

static bool load_group(Lifetimes *lifetimes, const Memory *memory, const SavedGroup *saved,
                       Buffer *scratch) {
    Shard *shard = lifetimes->shard;
    GroupKey key;
    if (!key_from_values(shard->vm, &key, &saved->key, 1, scratch)) {
        return false;
    }
    Group *group = lifetimes_find(lifetimes, &key, (uint64_t)saved->first.integer);
    return group && (!group->has_begun || refuse(shard->vm)) && shard_enter(shard, group) &&
           memory_restore(memory, saved->variables) && shard_adopt(shard, group) &&
           (!lifetimes->idle ||
            lifetimes_touch(lifetimes, group,
                            is_long(saved->last) ? saved->last.integer : lifetimes->now));
}

bool page_load(Lifetimes *lifetimes, const Memory *memory, Text page) {
    OWNED_BUFFER Buffer scratch = {0};
    bool ok = true;
    scale_resume(&lifetimes->shard->scale);
    for (ByteReader reader = reader_over(page); ok && reader.at < reader.end;) {
        OWNED_SAVED_GROUP SavedGroup saved = {0};
        ok = saved_group_read(memory->vm, &reader, &saved) &&
             load_group(lifetimes, memory, &saved, &scratch);
    }
    scale_update(&lifetimes->shard->scale);
    return ok;
}
