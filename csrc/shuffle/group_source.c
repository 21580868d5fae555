// The side of a shuffle that groups come out at. They are unpacked by the thread that reduces them.
#include "shuffle/pack.h"
#include "shuffle/shuffle.h"

// A source has this share of the groups before it, so that even a few are spread over the threads.
enum { FEWEST_GROUPS = 16, GROUPS_SHARE = 16, MOST_GROUPS = 1 << 14 };
enum { MOST_SOURCE_BYTES = 256 << 10, MOST_READ_BYTES = 64 << 10 };

typedef struct GroupSource {
    Source source;
    Shuffle *shuffle;
    size_t next, end; // in the table, if nothing has spilled
    Buffer payloads;  // and otherwise, from the merge
    ByteReader unread;
} GroupSource;

INLINE Value unpack_next(Unpacker *unpacker) {
    Value value = unpack(unpacker);
    release(take(&unpacker->shared));
    return value;
}

static bool unpack_group(Vm *vm, const Shuffle *shuffle, const Fragment *group, Record *record) {
    Unpacker unpacker = {vm, reader_over(fragment_given_key(group)), shuffle->site.kept, ABSENT};
    OWNED Value key = unpack_next(&unpacker);
    OWNED Value values = is_absent(key) ? ABSENT : list_new(vm->heap, group->count);
    unpacker.reader = reader_over(group->values);
    bool ok = !is_absent(values);
    for (size_t i = 0; ok && i < group->count; i++) {
        ok = list_push_fresh(values.list, unpack_next(&unpacker));
    }
    if (!ok || !vm_pace(vm, group->count)) {
        return false;
    }
    *record = (Record){take(&key), take(&values)};
    return true;
}

// `apart` is for the bytes of a group that has a region to itself.
static bool next_group(Vm *vm, GroupSource *self, Fragment *group, Buffer *apart) {
    const KeyTable *table = &self->shuffle->grouper.table;
    if (self->next < self->end) {
        __builtin_prefetch(table->groups[MIN(self->next + 8, self->end - 1)].bytes);
        *group = whole_group(&table->groups[self->next++]);
        return true;
    }
    if (*self->unread.at++ == GROUP_IN_PLACE) {
        read_fragment(&self->unread, group);
        return true;
    }
    Spill *spill = &self->shuffle->site.spill;
    Region region;
    memcpy(&region, self->unread.at, sizeof region);
    self->unread.at += sizeof region;
    apart->size = 0;
    if (!spill_read(vm, spill, region, apart)) {
        return false;
    }
    spill_discard(spill, region);
    read_fragment(&(ByteReader){apart->bytes, apart->bytes + apart->size, false}, group);
    return true;
}

static bool read_groups(Source *source, Vm *vm, Record *records, size_t *count) {
    GroupSource *self = (GroupSource *)source;
    OWNED_BUFFER Buffer apart = {0};
    size_t given = 0, bytes = 0;
    for (; given < *count && bytes < MOST_READ_BYTES &&
           (self->next < self->end || self->unread.at < self->unread.end);
         given++) {
        Fragment group;
        if (!next_group(vm, self, &group, &apart) ||
            !unpack_group(vm, self->shuffle, &group, &records[given])) {
            while (given-- > 0) {
                release(records[given].key);
                release(records[given].value);
            }
            return false;
        }
        bytes += fragment_size(&group);
    }
    *count = given;
    return true;
}

static void free_groups(Source *source) {
    GroupSource *self = (GroupSource *)source;
    shuffle_release(self->shuffle);
    buffer_free(&self->payloads);
    free(self);
}

// Takes up to `*count` groups from the merge, and sets it to how many.
static bool take_spilled(Vm *vm, Shuffle *shuffle, Buffer *payloads, size_t *count) {
    const Grouper *grouper = &shuffle->grouper;
    Merge *merge = &shuffle->merge;
    bool ok = merge->runs || merge_start(vm, merge, &shuffle->site.spill, grouper->partitions,
                                         grouper->partition_count);
    size_t taken = 0, apart = 0;
    ok = ok && buffer_room(payloads, MOST_SOURCE_BYTES);
    for (Item item; ok && taken < *count && payloads->size + apart < MOST_SOURCE_BYTES &&
                    (ok = merge_next(vm, merge, &item)) && is_item(item);
         taken++) {
        char *room = buffer_room(payloads, item.payload.size);
        payloads->size += room ? (size_t)(text_copy(room, item.payload) - room) : 0;
        if (item.payload.bytes[0] == GROUP_APART) {
            Region region;
            memcpy(&region, item.payload.bytes + 1, sizeof region);
            apart += region.size;
        }
    }
    *count = taken;
    return ok && !payloads->failed;
}

bool shuffle_take(Vm *vm, Shuffle *shuffle, Source **source) {
    GroupSource *self = calloc(1, sizeof *self);
    *source = NULL;
    if (!self) {
        return false;
    }
    self->source.read = read_groups;
    self->source.free = free_groups;
    self->shuffle = shuffle;
    shuffle->references++;
    size_t taken = shuffle->groups_taken;
    size_t count = MIN(MAX(FEWEST_GROUPS, taken / GROUPS_SHARE), MOST_GROUPS);
    bool ok = true;
    if (shuffle->grouper.partitions) {
        ok = take_spilled(vm, shuffle, &self->payloads, &count);
        self->unread = reader_over((Text){self->payloads.bytes, self->payloads.size});
    } else {
        count = MIN(count, shuffle->grouper.table.count - taken);
        self->next = taken;
        self->end = taken + count;
    }
    if (!ok || count == 0) {
        free_groups(&self->source);
        return ok;
    }
    shuffle->groups_taken += count;
    *source = &self->source;
    return true;
}
