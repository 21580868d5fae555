#include "groups/shard/sorted.h"

#include "groups/shard/parts.h"

bool require_room(Shard *shard, const Group *group, size_t more) {
    Vm *vm = shard->vm;
    scale_update(&shard->scale);
    if (LIKELY(more <= shard->most_bytes && !shard_exceeds(shard, shard->most_bytes))) {
        return true;
    }
    shard->culprit.group = group;
    shard->culprit.row = NO_ROW;
    shard->horizon = MIN(shard->horizon, shard->position);
    shard->most_bytes = UINT64_MAX; // as the job ends here
    return fail(vm, "does not fit") || vm_classify(vm, "group_too_large", NULL_VALUE);
}

static bool continues_group(const Shard *shard, uint32_t row, const Group *group) {
    const Chunk *chunk = shard->lane.chunk;
    return shard->is_numbered ? stored_cell(chunk, 0, row).integer != 0
                              : keys_equal(row_key(chunk, row), &group->key);
}

bool look_up_sorted(Shard *shard) {
    GroupTable *table = &shard->table;
    Lane *lane = &shard->lane;
    if (!group_table_reserve(table, table->count == 0)) {
        return false;
    }
    Group *group = group_at(table, 0);
    if (table->count > 0 && !require_room(shard, group, 0)) {
        return false;
    }
    uint32_t first = lane->rows[lane->next];
    if (table->count == 0 || !continues_group(shard, first, group)) {
        if (table->count > 0 && !end_group(shard, group)) {
            return false;
        }
        group_table_clear(table);
        scale_reset(&shard->scale, shard->vm);
        if (!group_table_add(table, table->slots, row_key(lane->chunk, first), 0,
                             lane_position(lane, lane->next))) {
            return false;
        }
    }
    size_t most = MIN(shard->last, lane->next + GATHERED_ROWS);
    if (lane->run) {
        shard_set_group(shard, first, group);
        shard->known = lane_next_run(lane, most).end;
        return true;
    }
    shard->known = lane->next;
    do {
        shard_set_group(shard, lane->rows[shard->known++], group);
    } while (shard->known < most && continues_group(shard, lane->rows[shard->known], group));
    return true;
}

bool take_frame(Shard *shard, Group *group, Value cell) {
    if (is_null(cell)) {
        return true;
    }
    group->has_begun =
        frame_unpack(&shard->layout, text_of(cell), group->frame, shard->table.width);
    return group->has_begun && require_room(shard, group, size_of(cell));
}
