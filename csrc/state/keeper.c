#include "state/keeper.h"

#include "groups/packed_rows.h"
#include "shuffle/pack.h"

enum { LANE_BYTES = 64 << 10 };

bool keeper_start(Keeper *keeper, Shard *shard, Budget budget) {
    size_t others = shard->table.width - shard->layout.width;
    bool ok = memory_use_frames(&keeper->memory, &shard->layout);
    group_table_init(&shard->table, shard->layout.width + others);
    return ok && (keeper->kept.sorter = sorter_new(budget));
}

void keeper_finalize(Keeper *keeper) {
    keeper_close_backlog(keeper);
    shelf_finalize(&keeper->kept);
    memory_finalize(&keeper->memory);
    lifetimes_finalize(&keeper->lifetimes);
}

bool keeper_restore(Keeper *keeper, Text page) {
    return keeper->waiting.sorter ? shelf_add_page(&keeper->waiting, keeper->memory.vm, page)
                                  : page_load(&keeper->lifetimes, &keeper->memory, page);
}

Outcome keeper_run(Keeper *keeper, Output *output) {
    return lifetimes_run(&keeper->lifetimes, output);
}

Outcome keeper_end(Keeper *keeper, Output *output) {
    if (keeper->is_final) {
        return lifetimes_end_all(&keeper->lifetimes, output);
    }
    return shelf_add_groups(&keeper->kept, &keeper->lifetimes, &keeper->memory)
               ? OUTCOME_EXHAUSTED
               : OUTCOME_SOURCE_FAILED;
}

// The backlog

bool keeper_open_backlog(Keeper *keeper, Budget budget) {
    keeper_close_backlog(keeper);
    return (keeper->waiting.sorter = sorter_new((Budget){budget.memory / 4, budget.folder})) &&
           shelf_add_groups(&keeper->waiting, &keeper->lifetimes, &keeper->memory) &&
           backlog_start(&keeper->backlog, keeper->lifetimes.shard, NULL_VALUE, false, budget);
}

void keeper_close_backlog(Keeper *keeper) {
    if (keeper->backlog.shard) {
        shard_drop_lane(keeper->backlog.shard);
    }
    backlog_finalize(&keeper->backlog);
    shelf_finalize(&keeper->waiting);
    buffer_free(&keeper->group);
    keeper->group = (Buffer){0};
}

bool keeper_put_off(Keeper *keeper, uint32_t origin) {
    Lane *lane = &keeper->lifetimes.shard->lane;
    bool ok = true;
    for (; ok && lane->next < lane->end; lane->next++) {
        ok = shelf_add_row(&keeper->waiting, keeper->memory.vm, lane->chunk, lane->rows[lane->next],
                           (Provenance){lane_position(lane, lane->next), origin, false});
    }
    return ok;
}

static bool group_has_more(const Keeper *keeper) {
    Item item = keeper->waiting.next;
    return is_item(item) && keeper->group.size > 0 &&
           text_equal(item_group(item), (Text){keeper->group.bytes, keeper->group.size});
}

// Unless it comes after a failure that ends the job.
static bool add_to_chunk(Backlog *backlog, Text bytes) {
    backlog->row.size = 0;
    buffer_add(&backlog->row, bytes.bytes, bytes.size); // which aligns it
    const PackedRow *row = (const PackedRow *)backlog->row.bytes;
    if (backlog->row.failed || row->provenance.position >= backlog->shard->horizon) {
        return !backlog->row.failed;
    }
    buffer_add(&backlog->provenances, &row->provenance, sizeof row->provenance);
    return !backlog->provenances.failed &&
           chunk_add_packed(&backlog->chunk, row, backlog->shard->bindings.width);
}

// Gives the shard the next of what waits for its group.
static bool feed_group(Keeper *keeper) {
    Backlog *backlog = &keeper->backlog;
    Shelf *waiting = &keeper->waiting;
    bool ok = true;
    chunk_clear(&backlog->chunk);
    backlog->provenances.size = 0;
    for (size_t size = 0; ok && size < LANE_BYTES && group_has_more(keeper);) {
        Item item = waiting->next;
        size += item.payload.size;
        waiting->next = NO_ITEM;
        ok = (item_is_row(item) ? add_to_chunk(backlog, item.payload)
                                : page_load(&keeper->lifetimes, &keeper->memory, item.payload)) &&
             shelf_peek(waiting, keeper->memory.vm);
    }
    ok =
        ok && chunk_seal(&backlog->chunk) && shard_take_lane(backlog->shard, &backlog->chunk, 0, 0);
    backlog->shard->lane.provenances = (const Provenance *)backlog->provenances.bytes;
    return ok;
}

static Outcome run_until_output(Keeper *keeper, Output *output) {
    Shard *shard = keeper->lifetimes.shard;
    Outcome outcome;
    while ((outcome = shard_run(shard, output)) == OUTCOME_EXHAUSTED) {
        if (!shelf_peek(&keeper->waiting, shard->vm)) {
            return OUTCOME_SOURCE_FAILED;
        }
        if (!group_has_more(keeper)) {
            if ((outcome = keeper_end(keeper, output)) != OUTCOME_EXHAUSTED ||
                !is_item(keeper->waiting.next)) {
                break;
            }
            Text group = item_group(keeper->waiting.next);
            keeper->group.size = 0;
            buffer_add(&keeper->group, group.bytes, group.size);
            scale_reset(&shard->scale, shard->vm);
        }
        if (keeper->group.failed || !feed_group(keeper)) {
            return OUTCOME_SOURCE_FAILED;
        }
    }
    return outcome;
}

Outcome keeper_run_backlog(Keeper *keeper, Output *output) {
    Outcome outcome = run_until_output(keeper, output);
    return late_output_hold(&keeper->backlog.emitted, keeper->memory.vm, output, outcome);
}
