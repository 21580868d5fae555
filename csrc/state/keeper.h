// The groups of a shard whose job may go on in a later run. Once the input is over they are ended
// if the job is, and otherwise shelved.
//
// Groups that outgrow memory are shelved early, with the rows that are still to come. Each is then
// loaded, run and put away in turn, and the output is held in a Backlog.
#pragma once

#include "groups/backlog.h"
#include "state/shelf.h"

typedef struct Keeper {
    Memory memory;
    Lifetimes lifetimes; // its shard is NULL until the groups have started
    bool is_final;
    Shelf kept;
    Shelf waiting; // it has a sorter only while the backlog is open
    Backlog backlog;
    Buffer group; // the item_group of the one in the shard
} Keeper;

// Between memory_init and lifetimes_init. The budget is that of the groups that are kept.
MUST_CHECK bool keeper_start(Keeper *keeper, Shard *shard, Budget budget);
void keeper_finalize(Keeper *keeper);

// Gives the shard a page's groups, before any row of theirs.
MUST_CHECK bool keeper_restore(Keeper *keeper, Text page);

// As shard_run and shard_end_groups.
Outcome keeper_run(Keeper *keeper, Output *output);
Outcome keeper_end(Keeper *keeper, Output *output);

// As backlog_start, backlog_add, backlog_run and backlog_finalize, for groups that do not expire.
MUST_CHECK bool keeper_open_backlog(Keeper *keeper, Budget budget);
MUST_CHECK bool keeper_put_off(Keeper *keeper, uint32_t origin);
Outcome keeper_run_backlog(Keeper *keeper, Output *output);
void keeper_close_backlog(Keeper *keeper);
