#include "groups/shard/look_up.h"

// So that the misses of the cache overlap. GCC would drop a call of this, which it takes to have no
// effect.
INLINE void prefetch_groups(const GroupTable *table, const uint32_t *hashes, size_t count) {
    for (size_t i = 0; i < count; i++) {
        __builtin_prefetch(&table->slots[hashes[i] & table->mask]);
    }
    for (size_t i = 0; i < count; i++) {
        uint32_t slot = group_table_likely_slot(table, hashes[i]);
        const char *group = slot ? (const char *)group_in(table, slot) : table->groups;
        prefetch_to_write(group);
        prefetch_to_write(group + table->stride - 1);
    }
}

static bool reserve_groups(Shard *shard, size_t more) {
    GroupTable *table = &shard->table;
    size_t current = shard->current ? group_index(table, shard->current) : 0;
    const Group **held = &shard->held.culprit.group;
    size_t failed = *held ? group_index(table, *held) : 0;
    bool has_room = group_table_reserve(table, more);
    shard->current = shard->current ? group_at(table, current) : NULL;
    *held = *held ? group_at(table, failed) : NULL;
    return has_room;
}

static bool look_up_runs(Shard *shard, const KeyRun *runs, size_t count) {
    GroupTable *table = &shard->table;
    const Lane *lane = &shard->lane;
    if (!reserve_groups(shard, count)) {
        return false;
    }
    uint32_t hashes[GATHERED_ROWS], *groups = (uint32_t *)shard->lane_groups.bytes;
    for (size_t i = 0; i < count; i++) {
        if (runs + i + GATHERED_ROWS < lane->runs_end) { // which another core wrote
            __builtin_prefetch(chunk_key(lane->chunk, runs[i + GATHERED_ROWS].key));
        }
        hashes[i] = (uint32_t)key_hash_of(chunk_key(lane->chunk, runs[i].key));
    }
    if (is_large(table)) {
        prefetch_groups(table, hashes, count);
    }
    for (size_t i = 0; i < count; i++) {
        const GroupKey *key = chunk_key(lane->chunk, runs[i].key);
        uint32_t *slot = group_table_slot(table, key, hashes[i]);
        if (UNLIKELY(!*slot) && !group_table_add(table, slot, key, hashes[i],
                                                 lane->base + first_row_of(lane, &runs[i]))) {
            return false;
        }
        groups[runs[i].key] = (*slot & table->mask) - 1;
    }
    return true;
}

bool look_up_lane(Shard *shard) {
    const Lane *lane = &shard->lane;
    do {
        const KeyRun *runs = shard->unknown_runs;
        size_t count = MIN((size_t)(lane->runs_end - runs), GATHERED_ROWS);
        if (count > 0 && !look_up_runs(shard, runs, count)) {
            return false;
        }
        shard->unknown_runs += count;
        shard->known = shard->unknown_runs == lane->runs_end ? SIZE_MAX : runs[count - 1].end;
    } while (!lane->run && shard->known != SIZE_MAX);
    return true;
}
