#include "job/task.h"

bool task_start(Task *task, Vm *vm, Value script) {
    task->vm = vm;
    task->script = script;
    task->loop = feed_loop_new(vm->heap, script);
    task->feed.next = task->feed.end = task->records;
    vm->heap->pinned = list_new(vm->heap, 0).list;
    return !is_absent(task->loop);
}

static void release_records(Task *task) {
    uint64_t tags = 0; // numbers and views are the rule, and need no branch for each
    for (size_t i = 0; i < task->count; i++) {
        tags |= task->records[i].key.tag | task->records[i].value.tag;
    }
    for (size_t i = 0; (tags & TAG_COUNTED) && i < task->count; i++) {
        release(task->records[i].key);
        release(task->records[i].value);
    }
    task->count = 0;
    task->feed.next = task->feed.end = task->records;
}

void task_finalize(Task *task) {
    release_records(task);
    buffer_free(&task->feed.lines);
    table_rows_finalize(&task->table);
    release(take(&task->loop));
    release(take(&task->script));
    release(take(&task->adds.fields));
}

bool task_read(Task *task, Source *source) {
    if (task_has_records_left(task)) {
        return true;
    }
    release_records(task);
    size_t count = RECORDS_AT_A_TIME;
    source->rejected.key = ABSENT;
    bool ok = source->read(source, task->vm, task->records, &count);
    task->failed = is_absent(source->rejected.key) ? NULL : &source->rejected;
    task->count = ok ? count : 0;
    if (source->total > 0) {
        double had = (double)(source->before + source->covered);
        task->vm->heap->progress = MIN(had / (double)source->total, 1);
    }
    return ok && (count > 0 || vm_copy_out_views(task->vm));
}

// Calls a macro that emits into `output`. What a failed call leaves on the stack is dropped.
static bool call_with_feed(Task *task, Feed *feed, Batch *output, bool (*call)(Task *task)) {
    Vm *vm = task->vm;
    feed->output = output->items;
    feed->row = task->feed.row;
    vm->feed = feed;
    bool ok = call(task);
    ok &= feed_flush_lines(vm);
    vm->feed = NULL;
    vm_drop(vm, vm_depth(vm));
    return ok;
}

static bool call_with_output(Task *task, Batch *output, bool (*call)(Task *task)) {
    return call_with_feed(task, &task->feed, output, call);
}

static bool emit_values(Vm *vm) {
    bool ok = true;
    for (Value *level = vm->base; ok && level < vm->top; level++) {
        Value pair = list_of(vm->heap, (Value[]){NULL_VALUE, *level}, 2);
        if ((ok = !is_absent(pair))) {
            assign(level, pair);
        }
    }
    return ok && feed_emit_stack(vm);
}

static bool emit_result(Vm *vm) {
    OWNED Value result = vm_depth(vm) == 1 ? pop(vm) : list_new(vm->heap, vm_depth(vm));
    bool ok = !is_absent(result);
    while (ok && vm_depth(vm) > 0) {
        ok = list_push(result.list, pop(vm));
    }
    return ok && feed_emit(vm, NULL_VALUE, result);
}

static bool emit_stack(Task *task) {
    return task->convention == CONVENTION_VALUES ? emit_values(task->vm)
                                                 : feed_emit_stack(task->vm);
}

// STOP ends a call normally.
static bool call_script(Task *task) {
    Vm *vm = task->vm;
    if (!vm_call(vm, task->script) && !vm_catch_stop(vm)) {
        return false;
    }
    return task->convention == CONVENTION_CALLS ? emit_result(vm) : emit_stack(task);
}

static bool push_arguments(Vm *vm, Value arguments) {
    bool ok = is_list(arguments) || fail(vm, "a call needs a LIST of arguments");
    for (size_t i = ok ? arguments.list->size : 0; ok && i > 0; i--) {
        ok = push(vm, share(arguments.list->items[i - 1]));
    }
    return ok;
}

static bool call_on_records(Task *task) {
    Vm *vm = task->vm;
    Feed *feed = &task->feed;
    feed->end = task->records + task->count;
    if (task->convention == CONVENTION_PAIRS) {
        return vm_call(vm, task->loop);
    }
    bool ok = true;
    if (task->convention == CONVENTION_UNCHANGED) {
        while (ok && feed->next != feed->end) {
            const Record *record = feed->next++;
            ok = feed_emit(vm, record->key, record->value);
        }
        return ok && vm_pace(vm, task->count);
    }
    while (ok && feed->next != feed->end) {
        Value value = (feed->next++)->value;
        ok = (task->convention == CONVENTION_CALLS
                  ? push_arguments(vm, value)
                  : push(vm, share(value)) && push_boolean(vm, false)) &&
             call_script(task);
    }
    return ok;
}

static Outcome run_on_records(Task *task, Source *source, Batch *output) {
    if (!task_read(task, source)) {
        return OUTCOME_SOURCE_FAILED;
    }
    if (task->count == 0) {
        return OUTCOME_EXHAUSTED;
    }
    if (!call_with_output(task, output, call_on_records)) {
        task->failed = task->feed.next > task->records ? task->feed.next - 1 : NULL;
        return OUTCOME_SCRIPT_FAILED;
    }
    return OUTCOME_MORE;
}

static bool call_on_rows(Task *task) { return table_rows_run(&task->table, task->vm); }

static Outcome run_on_rows(Task *task, Source *source, Batch *output) {
    TableRows *table = &task->table;
    release_records(task);
    if (!table_rows_read(table, task->vm, source)) {
        return OUTCOME_SOURCE_FAILED;
    }
    if (!table_rows_are_left(table)) {
        return run_on_records(task, source, output);
    }
    if (call_with_feed(task, &table->feed, output, call_on_rows)) {
        return OUTCOME_MORE;
    }
    if (table->feed.rows.next > 0) {
        task->records[task->count++] = table_rows_latest(table, task->vm->heap);
        task->failed = is_absent(task->records->value) ? NULL : task->records;
        task->feed.next++;
    }
    return OUTCOME_SCRIPT_FAILED;
}

Outcome task_run(Task *task, Source *source, Batch *output) {
    Vm *vm = task->vm;
    task->failed = NULL;
    if (!(source->may_wait ? vm_pace(vm, 1) : vm_poll(vm))) { // the former may run for one record
        return OUTCOME_SOURCE_FAILED;
    }
    int64_t started = vm->last_poll_time;
    task->feed.output = output->items;
    do {
        bool takes_rows =
            !is_absent(task->table.loop) && source->read_columns && !task_has_records_left(task);
        Outcome outcome = (takes_rows ? run_on_rows : run_on_records)(task, source, output);
        if (outcome != OUTCOME_MORE) {
            return outcome;
        }
    } while (batch_size(output) == 0 ||
             !(feed_is_full(&task->feed) || source->may_wait ||
               vm->last_poll_time - started > LONGEST_DELAY_NANOSECONDS));
    return OUTCOME_MORE;
}

static bool call_at_end(Task *task) { return push_boolean(task->vm, true) && call_script(task); }

bool task_finish(Task *task, Batch *output) {
    task->failed = NULL;
    return task->convention == CONVENTION_UNCHANGED || call_with_output(task, output, call_at_end);
}

bool task_emit(Task *task, Vm *vm, Batch *output) {
    task->vm = vm;
    return call_with_output(task, output, emit_stack);
}
