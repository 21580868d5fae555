#include "shuffle/grouper.h"

#include "library/interpreter/snapshot.h"
#include "shuffle/pack.h"

enum {
    LEAST_MEMORY = 2 * HEAP_PAGE_SIZE,
    LEAST_FOR_A_GROUP = 256 << 10,
    MOST_FOR_A_SPILLED_GROUP = MAX_STRING_SIZE - (1 << 20), // as a Buffer must hold it
    FEWEST_PARTITIONS = 8,
    MOST_PARTITIONS = 128,
    SMALLEST_BLOCK = 4 << 10,
    LARGEST_BLOCK = 64 << 10,
    MOST_LEVELS = 32, // which only keys with one hash could reach
};

void grouper_init(Grouper *grouper, GroupingSite *site, size_t memory, unsigned level) {
    size_t for_blocks = memory / 2;
    size_t count = MIN(MAX(for_blocks / SMALLEST_BLOCK, FEWEST_PARTITIONS), MOST_PARTITIONS);
    *grouper = (Grouper){site, MAX(memory, LEAST_MEMORY), level, .partition_count = count,
                         .block_size = MIN(MAX(for_blocks / count, SMALLEST_BLOCK), LARGEST_BLOCK)};
    key_table_init(&grouper->table);
}

void grouper_finalize(Grouper *grouper) {
    key_table_clear(&grouper->table);
    for (size_t i = 0; grouper->partitions && i < grouper->partition_count; i++) {
        run_finalize(&grouper->partitions[i]);
    }
    free(grouper->partitions);
}

COLD static bool refuse_group(Vm *vm, const GroupingSite *site, const Fragment *group) {
    OWNED_UNPACKER Unpacker unpacker = {vm, reader_over(fragment_given_key(group)), site->kept,
                                        ABSENT};
    OWNED Value key = unpack(&unpacker);
    OWNED Value text = is_absent(key) ? ABSENT : readable_text(vm, key);
    bool is_past_memory =
        group_weight(fragment_size(group), group->count) + MAX_VARINT_SIZE > site->memory;
    const char *quote = is_string(key) ? "'" : "";
    return !is_absent(text) &&
           (fail(vm, "the values of the key %s%.*s%s need more than %s: emit fewer for one key%s",
                 quote, SHOWN_TEXT(text_of(text)), quote,
                 is_past_memory ? "memory= allows" : "one group can hold",
                 is_past_memory ? ", or raise memory=" : "") ||
            vm_classify(vm, "group_too_large", key));
}

static bool add_to_partitions(Vm *vm, Grouper *grouper, const Fragment *fragments, size_t count) {
    for (const Fragment *fragment = fragments; fragment < fragments + count; fragment++) {
        if (UNLIKELY(fragment_size(fragment) > MOST_FOR_A_SPILLED_GROUP)) {
            return refuse_group(vm, grouper->site, fragment);
        }
        uint64_t hash = hash_mix(packed_key_hash(fragment->key), grouper->level) >> 32;
        Run *run = &grouper->partitions[hash * grouper->partition_count >> 32];
        buffer_add_fragment(&run->block, fragment);
        prefetch_to_write(run->block.bytes + run->block.size + 64);
        if (!run_flush_if_full(vm, &grouper->site->spill, run, grouper->block_size)) {
            return false;
        }
    }
    return true;
}

bool grouper_add(Vm *vm, Grouper *grouper, const Fragment *fragments, size_t count) {
    if (grouper->partitions) {
        return add_to_partitions(vm, grouper, fragments, count);
    }
    size_t most = MAX(grouper->site->memory, LEAST_FOR_A_GROUP);
    const KeyGroup *excessive;
    if (!key_table_add(&grouper->table, fragments, count,
                       grouper->level > 0 ? MIN(most, MOST_FOR_A_SPILLED_GROUP) : most,
                       &excessive)) {
        return false;
    }
    if (UNLIKELY(excessive)) {
        Fragment group = whole_group(excessive);
        return refuse_group(vm, grouper->site, &group);
    }
    return true;
}

bool grouper_start_partitions(Grouper *grouper) {
    return (grouper->partitions = calloc(grouper->partition_count, sizeof(Run)));
}

bool grouper_start_branch(Grouper *grouper, const Grouper *trunk, size_t threads) {
    grouper->site = trunk->site;
    grouper->partition_count = trunk->partition_count;
    size_t share = trunk->memory / (threads + 1) / trunk->partition_count;
    grouper->block_size = MAX(MIN(share, trunk->block_size), SMALLEST_BLOCK);
    return grouper_start_partitions(grouper);
}

bool grouper_adopt(Vm *vm, Grouper *grouper, const Grouper *branch, uint64_t base) {
    bool ok = true;
    for (size_t i = 0; ok && i < grouper->partition_count; i++) {
        ok = run_append(vm, &grouper->site->spill, &grouper->partitions[i], grouper->block_size,
                        &branch->partitions[i], base);
    }
    return ok;
}

bool grouper_end_partitions(Vm *vm, Grouper *grouper) {
    bool ok = true;
    for (size_t i = 0; ok && i < grouper->partition_count; i++) {
        ok = run_end(vm, &grouper->site->spill, &grouper->partitions[i]);
    }
    return ok;
}

// Regrouping

// A single group stays in the table, for as long as it may take what it does.
static bool spill_if_full(Vm *vm, Grouper *grouper) {
    KeyTable *table = &grouper->table;
    if (key_table_weight(table) <= grouper->memory || table->count < 2 ||
        grouper->level == MOST_LEVELS) {
        return true;
    }
    bool ok = grouper_start_partitions(grouper);
    for (size_t i = 0; ok && i < table->count; i++) {
        Fragment group = whole_group(&table->groups[i]);
        ok = add_to_partitions(vm, grouper, &group, 1);
    }
    key_table_clear(table);
    return ok;
}

static bool add_run(Vm *vm, Grouper *grouper, Run *run) {
    Fragment fragments[FRAGMENTS_AT_A_TIME];
    while (run_load(vm, &grouper->site->spill, run)) {
        ByteReader reader = run->unread;
        if (reader.at == reader.end) {
            return true;
        }
        while (reader.at < reader.end) {
            size_t count = 0;
            while (count < FRAGMENTS_AT_A_TIME && reader.at < reader.end) {
                read_fragment(&reader, &fragments[count]);
                fragments[count++].first += run->base;
            }
            if (!grouper_add(vm, grouper, fragments, count) || !spill_if_full(vm, grouper)) {
                return false;
            }
        }
    }
    return false;
}

// Leaves in `payload` what stands for the group.
static bool place_group(Vm *vm, const Grouper *grouper, const Fragment *group, Buffer *payload) {
    bool is_large = fragment_size(group) > grouper->block_size;
    payload->size = 0;
    buffer_add_byte(payload, is_large ? GROUP_APART : GROUP_IN_PLACE);
    if (!is_large) {
        buffer_add_fragment(payload, group);
        return !payload->failed;
    }
    OWNED_BUFFER Buffer bytes = {0};
    buffer_add_fragment(&bytes, group);
    Region region;
    if (bytes.failed ||
        !spill_write(vm, &grouper->site->spill, (Text){bytes.bytes, bytes.size}, &region)) {
        return false;
    }
    buffer_add(payload, &region, sizeof region);
    return !payload->failed;
}

static bool write_groups(Vm *vm, const Grouper *grouper, size_t block_size, Run *run) {
    Spill *spill = &grouper->site->spill;
    OWNED_BUFFER Buffer payload = {0};
    for (size_t i = 0; i < grouper->table.count; i++) {
        Fragment group = whole_group(&grouper->table.groups[i]);
        uint64_t key = __builtin_bswap64(group.first);
        if (!place_group(vm, grouper, &group, &payload) ||
            !run_add(vm, spill, run, block_size,
                     (Item){{(char *)&key, sizeof key}, {payload.bytes, payload.size}})) {
            return false;
        }
    }
    return run_end(vm, spill, run);
}

static bool regroup_partitions(Vm *vm, Grouper *grouper, size_t block_size, Run *run) {
    bool ok = grouper_end_partitions(vm, grouper);
    for (size_t i = 0; ok && i < grouper->partition_count; i++) {
        ok = grouper_regroup(vm, grouper, i, grouper->memory);
    }
    return ok && runs_merge(vm, &grouper->site->spill, grouper->partitions,
                            grouper->partition_count, block_size, run);
}

// The run is empty once it has been read, and so can be written again.
bool grouper_regroup(Vm *vm, const Grouper *grouper, size_t partition, size_t memory) {
    Run *run = &grouper->partitions[partition];
    Grouper inner;
    grouper_init(&inner, grouper->site, memory, grouper->level + 1);
    bool ok = key_table_reserve(&inner.table, grouper->site->usual_groups) &&
              add_run(vm, &inner, run) &&
              (inner.partitions ? regroup_partitions(vm, &inner, grouper->block_size, run)
                                : write_groups(vm, &inner, grouper->block_size, run));
    grouper->site->usual_groups = inner.table.count;
    grouper_finalize(&inner);
    return ok;
}
