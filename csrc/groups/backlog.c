#include "groups/backlog.h"

#include "groups/packed_rows.h"
#include "groups/row_order.h"
#include "shuffle/pack.h"

enum { LANE_BYTES = 64 << 10 };

static void add_position(Buffer *key, uint64_t position) {
    buffer_add(key, &(uint64_t){__builtin_bswap64(position)}, sizeof position);
}

static Text text_in(const Buffer *buffer) { return (Text){buffer->bytes, buffer->size}; }

// The row that is being put off. It may be changed.
static PackedRow *current_row(const Backlog *backlog) { return (PackedRow *)backlog->row.bytes; }

// Adds an item's row to the chunk, and makes it the current one. False if memory runs out.
static bool take_item(Backlog *backlog, Item item) {
    backlog->row.size = 0;
    buffer_add(&backlog->row, item.payload.bytes, item.payload.size);
    return !backlog->row.failed &&
           chunk_add_packed(&backlog->chunk, current_row(backlog), backlog->shard->bindings.width);
}

// Putting off. The row is both the current one and a row of a chunk.

typedef struct ChunkRow {
    const Chunk *chunk;
    size_t row;
} ChunkRow;

// Under the key that has been begun, and then the columns to sort by, if `at` has a chunk.
static bool add_row(Backlog *backlog, Sorter *sorter, ChunkRow at) {
    Vm *vm = backlog->shard->vm;
    const List *order = backlog->order.list;
    for (size_t i = 0; at.chunk && i < order->size; i++) {
        OWNED Value value = ABSENT;
        if (!order_value(vm, at.chunk, at.row, order->items[i], &value) ||
            !add_order_key(vm, &backlog->key, value)) {
            return false;
        }
    }
    Item item = {text_in(&backlog->key), text_in(&backlog->row)};
    return !backlog->key.failed && sorter_add(vm, sorter, item);
}

static bool add_by_key(Backlog *backlog, const GroupKey *key, ChunkRow at) {
    Text text = key_is_long(key) ? key_text(key) : (Text){(const char *)key->words, 16};
    backlog->key.size = 0;
    add_position(&backlog->key, key_hash_of(key)); // which mostly decides
    buffer_add(&backlog->key, &key->words[2], sizeof key->words[2]);
    buffer_add(&backlog->key, text.bytes, text.size);
    return add_row(backlog, backlog->by_key, at);
}

static bool add_in_order(Backlog *backlog, ChunkRow at, uint64_t first) {
    backlog->key.size = 0;
    add_position(&backlog->key, first);
    current_row(backlog)->provenance.position = ENDS | first;
    return add_row(backlog, backlog->in_order, at);
}

static bool add_to_sort(Backlog *backlog, const GroupKey *key, ChunkRow at) {
    GroupTable *firsts = &backlog->firsts;
    bool has_room = firsts->count == 0 || group_table_weight(firsts) < backlog->memory / 8;
    if (has_room && !group_table_reserve(firsts, 1)) {
        return false;
    }
    uint32_t hash = (uint32_t)key_hash_of(key), *slot = group_table_slot(firsts, key, hash);
    if (!*slot && !has_room) {
        return add_by_key(backlog, key, (ChunkRow){0});
    }
    return (*slot ||
            group_table_add(firsts, slot, key, hash, current_row(backlog)->provenance.position)) &&
           add_in_order(backlog, at, group_in(firsts, *slot)->first);
}

static bool add_to_sorters(Backlog *backlog, ChunkRow at, Provenance provenance) {
    const GroupKey *key = row_key(at.chunk, at.row);
    backlog->row.size = 0;
    return pack_row(&backlog->row, at.chunk, at.row, provenance) &&
           (backlog->is_by_group ? add_to_sort : add_by_key)(backlog, key, at);
}

static bool is_resident(const Backlog *backlog) { return backlog->resident.shard; }

static bool evict(Backlog *backlog) {
    Resident *resident = &backlog->resident;
    bool ok = true;
    for (size_t row = 0; ok && row < resident->chunk.count; row++) {
        Provenance provenance = resident->provenances[row];
        provenance.position &= ~ENDS;
        ok = add_to_sorters(backlog, (ChunkRow){&resident->chunk, row}, provenance) &&
             vm_pace(backlog->shard->vm, 1);
    }
    resident_finalize(resident);
    return ok;
}

// A lane's rows may come key by key, as its keys are in first-seen order and sorting is stable.
bool backlog_add(Backlog *backlog, uint32_t origin) {
    Lane *lane = &backlog->shard->lane;
    Resident *resident = &backlog->resident;
    bool ok = !is_resident(backlog) ||
              (resident_add(resident, origin) &&
               (!resident_is_full(resident, backlog->memory / 2) || evict(backlog)));
    for (; ok && lane->next < lane->end; lane->next++) {
        Provenance provenance = {.position = lane_position(lane, lane->next), .origin = origin};
        ok = add_to_sorters(backlog, (ChunkRow){lane->chunk, lane->rows[lane->next]}, provenance);
    }
    shard_drop_lane(backlog->shard);
    return ok && vm_poll(backlog->shard->vm);
}

static bool spill_group(Backlog *backlog, Group *group) {
    Shard *shard = backlog->shard;
    backlog->packed.size = backlog->row.size = 0;
    if (group->has_begun &&
        !frame_pack(&shard->layout, group->frame, shard->table.width, &backlog->packed)) {
        return blame_for_refusal(shard->vm,
                                 "a group that does not fit in memory= has a variable that");
    }
    Value cell = group->has_begun ? string_view(backlog->packed.bytes, backlog->packed.size, false)
                                  : NULL_VALUE;
    group_release(&shard->table, group);
    Provenance provenance = {.position = group->first, .is_frame = true};
    return pack_lone_cell(&backlog->row, &group->key, cell, provenance) &&
           add_by_key(backlog, &group->key, (ChunkRow){0});
}

bool backlog_start(Backlog *backlog, Shard *shard, Value order, bool is_by_group, Budget budget) {
    *backlog = (Backlog){
        .shard = shard, .order = share(order), .is_by_group = is_by_group, .memory = budget.memory};
    group_table_init(&backlog->firsts, 0);
    Budget quarter = {budget.memory / 4, budget.folder}, half = {budget.memory / 2, budget.folder};
    bool has_order = is_list(order) && order.list->size > 0;
    if (!chunk_init(&backlog->chunk, 1, false) || !(backlog->by_key = sorter_new(quarter)) ||
        (is_by_group && !(backlog->in_order = sorter_new(half))) ||
        (!is_by_group && !late_output_init(&backlog->emitted, quarter)) ||
        (has_order && !resident_init(&backlog->resident, shard, order.list, is_by_group)) ||
        !shard_park(shard)) {
        return false;
    }
    for (size_t i = 0; i < shard->table.count; i++) {
        if (!spill_group(backlog, group_at(&shard->table, i))) {
            return false;
        }
    }
    group_table_finalize(&shard->table);
    return true;
}

void backlog_finalize(Backlog *backlog) {
    release(backlog->order);
    sorter_free(backlog->by_key);
    sorter_free(backlog->in_order);
    resident_finalize(&backlog->resident);
    late_output_finalize(&backlog->emitted);
    group_table_finalize(&backlog->firsts);
    chunk_finalize(&backlog->chunk);
    buffer_free(&backlog->provenances);
    buffer_free(&backlog->row);
    buffer_free(&backlog->key);
    buffer_free(&backlog->packed);
    *backlog = (Backlog){0};
}

// Running

// The rows whose groups `firsts` had no room for. The first of each comes first.
static bool sort_the_rest(Backlog *backlog) {
    Vm *vm = backlog->shard->vm;
    Buffer *latest_key = &backlog->packed;
    uint64_t first = 0;
    group_table_finalize(&backlog->firsts);
    for (Item item; sorter_next(vm, backlog->by_key, &item);) {
        if (!is_item(item)) {
            sorter_free(backlog->by_key);
            backlog->by_key = NULL;
            return true;
        }
        chunk_clear(&backlog->chunk);
        if (!take_item(backlog, item)) {
            break;
        }
        if (latest_key->size == 0 || !text_equal(item.key, text_in(latest_key))) {
            first = current_row(backlog)->provenance.position;
            latest_key->size = 0;
            buffer_add(latest_key, item.key.bytes, item.key.size);
        }
        if (latest_key->failed || !add_in_order(backlog, (ChunkRow){&backlog->chunk, 0}, first)) {
            break;
        }
    }
    return false;
}

// The lane is empty once there are no more.
static bool fill_lane(Backlog *backlog) {
    Shard *shard = backlog->shard;
    if (backlog->is_by_group && backlog->by_key && !sort_the_rest(backlog)) {
        return false;
    }
    Sorter *sorter = backlog->is_by_group ? backlog->in_order : backlog->by_key;
    Chunk *chunk = &backlog->chunk;
    chunk_clear(chunk);
    backlog->provenances.size = 0;
    for (size_t size = 0; size < LANE_BYTES;) {
        Item item;
        if (!sorter_next(shard->vm, sorter, &item)) {
            return false;
        }
        if (!is_item(item)) {
            break;
        }
        Provenance provenance;
        memcpy(&provenance, item.payload.bytes + offsetof(PackedRow, provenance),
               sizeof provenance);
        if (provenance.position < shard->horizon) {
            buffer_add(&backlog->provenances, &provenance, sizeof provenance);
            size += item.payload.size;
            if (!take_item(backlog, item)) {
                return false;
            }
        }
    }
    bool ok =
        !backlog->provenances.failed && chunk_seal(chunk) && shard_take_lane(shard, chunk, 0, 0);
    shard->lane.provenances = (const Provenance *)backlog->provenances.bytes;
    return ok;
}

static Outcome run_until_output(Backlog *backlog, Output *output) {
    Shard *shard = backlog->shard;
    Outcome outcome;
    while ((outcome = shard_run(shard, output)) == OUTCOME_EXHAUSTED) {
        if (!(is_resident(backlog) ? resident_feed(&backlog->resident) : fill_lane(backlog))) {
            return OUTCOME_SOURCE_FAILED;
        }
        if (shard->lane.next == shard->last) {
            return shard_end_groups(shard, output);
        }
    }
    return outcome;
}

Outcome backlog_run(Backlog *backlog, Output *output) {
    Outcome outcome = run_until_output(backlog, output);
    return backlog->is_by_group
               ? outcome
               : late_output_hold(&backlog->emitted, backlog->shard->vm, output, outcome);
}
