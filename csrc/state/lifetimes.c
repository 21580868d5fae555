#include "state/lifetimes.h"

void lifetimes_init(Lifetimes *lifetimes, Shard *shard, int64_t idle, size_t cell, int64_t now) {
    *lifetimes = (Lifetimes){.shard = shard, .idle = idle, .cell = cell, .now = now};
    group_table_init(&shard->table, shard->table.width + (idle > 0));
}

void lifetimes_finalize(Lifetimes *lifetimes) {
    buffer_free(&lifetimes->heap);
    buffer_free(&lifetimes->due);
}

// The heap

static Deadline *deadlines(const Lifetimes *lifetimes) { return (Deadline *)lifetimes->heap.bytes; }
static size_t living(const Lifetimes *lifetimes) { return lifetimes->heap.size / sizeof(Deadline); }

static bool add_deadline(Lifetimes *lifetimes, Deadline deadline) {
    size_t at = living(lifetimes);
    buffer_add(&lifetimes->heap, &deadline, sizeof deadline);
    if (lifetimes->heap.failed) {
        return false;
    }
    Deadline *heap = deadlines(lifetimes);
    for (; at > 0 && heap[(at - 1) / 2].last > deadline.last; at = (at - 1) / 2) {
        heap[at] = heap[(at - 1) / 2];
    }
    heap[at] = deadline;
    return true;
}

static void replace_earliest(const Lifetimes *lifetimes, Deadline deadline) {
    Deadline *heap = deadlines(lifetimes);
    size_t at = 0, count = living(lifetimes);
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && heap[child + 1].last < heap[child].last;
        if (heap[child].last >= deadline.last) {
            break;
        }
        heap[at] = heap[child];
    }
    heap[at] = deadline;
}

static bool has_expired(const Lifetimes *lifetimes, int64_t last) {
    return last < lifetimes->now &&
           (uint64_t)lifetimes->now - (uint64_t)last >= (uint64_t)lifetimes->idle;
}

// Whether the group at the top has expired, once its deadline is up to date.
static bool is_any_due(const Lifetimes *lifetimes) {
    while (living(lifetimes) > 0 && has_expired(lifetimes, deadlines(lifetimes)->last)) {
        Deadline top = *deadlines(lifetimes);
        Value last = last_time_of(lifetimes, group_at(&lifetimes->shard->table, top.group));
        if (last.integer == top.last) {
            return true;
        }
        replace_earliest(lifetimes, (Deadline){last.integer, top.group});
    }
    return false;
}

// The table

static Group *find_in(GroupTable *table, const GroupKey *key, uint64_t first) {
    uint32_t hash = (uint32_t)key_hash_of(key), *slot = group_table_slot(table, key, hash);
    return *slot || group_table_add(table, slot, key, hash, first) ? group_in(table, *slot) : NULL;
}

Group *lifetimes_find(const Lifetimes *lifetimes, const GroupKey *key, uint64_t first) {
    Shard *shard = lifetimes->shard;
    GroupTable *table = &shard->table;
    bool has_room = table->count < table->capacity;
    return has_room || (shard_park(shard) && group_table_reserve(table, 1))
               ? find_in(table, key, first)
               : NULL;
}

bool lifetimes_touch(Lifetimes *lifetimes, Group *group, int64_t time) {
    const GroupTable *table = &lifetimes->shard->table;
    Value *last = &group->frame[table->width - 1];
    bool is_new = is_absent(*last);
    *last = long_value(is_new ? time : MAX(time, last->integer));
    return !is_new || add_deadline(lifetimes, (Deadline){time, group_index(table, group)});
}

// Makes the table anew, of the groups that live.
static bool drop_ended(Lifetimes *lifetimes) {
    GroupTable *old = &lifetimes->shard->table, table;
    group_table_init(&table, old->width);
    bool ok =
        shard_park(lifetimes->shard) && group_table_reserve(&table, 2 * living(lifetimes) + 1);
    for (size_t i = 0; ok && i < living(lifetimes); i++) {
        Group *from = group_at(old, deadlines(lifetimes)[i].group);
        Group *to = find_in(&table, &from->key, from->first);
        for (size_t j = 0; to && j < table.width; j++) {
            to->frame[j] = take(&from->frame[j]);
        }
        if ((ok = to != NULL)) {
            to->has_begun = from->has_begun;
            deadlines(lifetimes)[i].group = i;
        }
    }
    group_table_finalize(ok ? old : &table);
    *old = ok ? table : *old;
    return ok;
}

// Running

static int by_first_record(const void *a, const void *b) {
    uint64_t x = ((const Group *)a)->first, y = ((const Group *)b)->first;
    return (x > y) - (x < y);
}

static int latest_first(const void *a, const void *b) {
    return by_first_record(*(Group *const *)b, *(Group *const *)a);
}

static bool gather_due(Lifetimes *lifetimes) {
    const GroupTable *table = &lifetimes->shard->table;
    Buffer *due = &lifetimes->due;
    while (is_any_due(lifetimes)) {
        Group *group = group_at(table, deadlines(lifetimes)->group);
        group->frame[table->width - 1] = ABSENT;
        buffer_add(due, &group, sizeof(Group *));
        lifetimes->heap.size -= sizeof(Deadline);
        replace_earliest(lifetimes, deadlines(lifetimes)[living(lifetimes)]);
    }
    if (due->size > sizeof(Group *)) {
        qsort(due->bytes, due->size / sizeof(Group *), sizeof(Group *), latest_first);
    }
    return !due->failed;
}

static Value time_cell(const Lifetimes *lifetimes, size_t place) {
    const Lane *lane = &lifetimes->shard->lane;
    return plain_cell(lane->chunk, lifetimes->cell, lane->rows[place]);
}

int64_t lifetimes_look_ahead(const Lifetimes *lifetimes) {
    const Lane *lane = &lifetimes->shard->lane;
    int64_t now = lifetimes->now;
    for (size_t place = lane->next; lifetimes->idle && place < lane->end; place++) {
        Value cell = time_cell(lifetimes, place);
        now = is_long(cell) ? MAX(now, cell.integer) : now;
    }
    return now;
}

// Lets the shard have the rows before the next one at which a group expires.
static bool admit_rows(Lifetimes *lifetimes) {
    enum { FEWEST_TO_DROP = 4096 };
    Shard *shard = lifetimes->shard;
    if (shard->table.count > 2 * living(lifetimes) + FEWEST_TO_DROP && !drop_ended(lifetimes)) {
        return false;
    }
    const Lane *lane = &shard->lane;
    for (; shard->last < lane->end; shard->last++) {
        uint32_t row = lane->rows[shard->last];
        Value cell = time_cell(lifetimes, shard->last);
        if (!is_long(cell) && !is_null(cell) && !is_absent(cell)) {
            return fail(shard->vm,
                        "idle= needs times or whole numbers of ticks, and its column "
                        "holds a %s",
                        type_name(type_of(cell)));
        }
        int64_t time = is_long(cell) ? cell.integer : lifetimes->now; // none is the present
        lifetimes->now = MAX(lifetimes->now, time);
        if (is_any_due(lifetimes)) {
            return shard->last != lane->next || gather_due(lifetimes);
        }
        uint64_t position = lane_position(lane, shard->last);
        Group *group = lifetimes_find(lifetimes, row_key(lane->chunk, row), position);
        if (group && is_absent(last_time_of(lifetimes, group))) {
            group->first = position & INT64_MAX;
        }
        if (!group || !lifetimes_touch(lifetimes, group, time)) {
            return false;
        }
        shard_set_group(shard, row, group);
    }
    return true;
}

Outcome lifetimes_run(Lifetimes *lifetimes, Output *output) {
    Shard *shard = lifetimes->shard;
    if (!lifetimes->idle) {
        return shard_run(shard, output);
    }
    const Lane *lane = &shard->lane;
    if (lane->run) {
        if (!shard_go_in_order(shard)) {
            return OUTCOME_SOURCE_FAILED;
        }
        shard->last = lane->next;
        shard->known = SIZE_MAX;
    }
    Buffer *due = &lifetimes->due;
    Outcome outcome = OUTCOME_EXHAUSTED;
    while (outcome == OUTCOME_EXHAUSTED && lane->next < lane->end) {
        if (due->size > 0) {
            due->size -= sizeof(Group *);
            outcome = shard_end_group(shard, *(Group **)(due->bytes + due->size), output);
        } else if (lane->next < shard->last) {
            outcome = shard_run(shard, output);
        } else if (!admit_rows(lifetimes)) {
            outcome = OUTCOME_SOURCE_FAILED;
        }
    }
    if (outcome != OUTCOME_EXHAUSTED) {
        return outcome;
    }
    return shard_run(shard, output); // which lets go of the lane, even if its last row failed
}

static bool is_in_first_seen_order(const GroupTable *table) {
    for (size_t i = 1; i < table->count; i++) {
        if (group_at(table, i - 1)->first > group_at(table, i)->first) {
            return false;
        }
    }
    return true;
}

Outcome lifetimes_end_all(Lifetimes *lifetimes, Output *output) {
    Shard *shard = lifetimes->shard;
    if (!lifetimes->is_sorted && !is_in_first_seen_order(&shard->table)) {
        if (!shard_park(shard)) {
            return OUTCOME_SOURCE_FAILED;
        }
        // No key is looked up after this, so the index is left stale.
        qsort(shard->table.groups, shard->table.count, shard->table.stride, by_first_record);
    }
    lifetimes->is_sorted = true;
    return shard_end_groups(shard, output);
}
