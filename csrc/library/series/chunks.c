// CHUNK cuts a series into pieces of one width in time, and FUSE puts them together again.
#include "library/series/arguments.h"
#include "series/buckets.h"

enum { MAX_EMPTY_CHUNKS = 1 << 24 };

typedef __int128_t Time; // wide enough for any sum of ticks and widths

typedef struct Chunking {
    Value source;
    const uint32_t *order; // of an encoder's points, newest first; a GTS is sorted that way
    Time width, overlap;
    Time newest, oldest; // chunks end at `newest`, then each width before, but not before `oldest`
    Value label;
    bool keeps_empty;
} Chunking;

// The points from `start` to `end`, counting from the newest.
typedef struct Range {
    size_t start, end;
} Range;

static int64_t tick_by_age(const Chunking *chunking, size_t age) {
    return chunking->source.series->ticks[chunking->order ? chunking->order[age] : age];
}

static size_t count_after(const Chunking *chunking, Time time) {
    size_t low = 0;
    for (size_t count = chunking->source.series->size; count > 0; count /= 2) {
        low += tick_by_age(chunking, low + count / 2) > time ? count - count / 2 : 0;
    }
    return low;
}

// The end of the chunk that holds a time, if one chunk ends at `anchor`.
static Time end_for(const Chunking *chunking, Time anchor, Time time) {
    Time remainder = (anchor - time) % chunking->width;
    return time + remainder + (remainder < 0 ? chunking->width : 0);
}

static bool misses_buckets(const Chunking *chunking, Time end) {
    Buckets buckets = chunking->source.series->buckets;
    return buckets.span != 0 && (end - chunking->width >= buckets.last ||
                                 end <= (Time)bucket_tick(buckets, 0) - buckets.span);
}

// The points after `from` and up to `to`, which all belong to the chunk that ends at `end`.
static Range range_of(const Chunking *chunking, Time end, Time from, Time to) {
    return from == to || misses_buckets(chunking, end)
               ? (Range){0, 0}
               : (Range){count_after(chunking, to), count_after(chunking, from)};
}

static int compare_indices(const void *a, const void *b) {
    return compare_longs(*(const uint32_t *)a, *(const uint32_t *)b);
}

// A GTS has its own points, then the older overlap, then the newer one from the nearest point on.
// An encoder keeps its order.
static Value points_of_chunk(const Chunking *chunking, Time end) {
    Time width = chunking->width, start = end - width;
    Range own = range_of(chunking, end, start, end);
    Range older = range_of(chunking, start, start - chunking->overlap, start);
    Range newer = range_of(chunking, end + width, end, end + chunking->overlap);
    size_t count = own.end - own.start, more = older.end - older.start + newer.end - newer.start;
    if (more == 0 && !chunking->order) {
        return series_slice(chunking->source.series, own.start, count);
    }
    SCRATCH uint32_t *indices = allocate(count + more, sizeof *indices);
    if (!indices) {
        return ABSENT;
    }
    for (size_t i = 0; i < count + older.end - older.start; i++) {
        indices[i] = (uint32_t)(i < count ? own.start + i : older.start + i - count);
    }
    count += more;
    for (size_t i = 0; i < newer.end - newer.start; i++) {
        indices[count - 1 - i] = (uint32_t)(newer.start + i);
    }
    if (chunking->order) {
        for (size_t i = 0; i < count; i++) {
            indices[i] = chunking->order[indices[i]];
        }
        qsort(indices, count, sizeof *indices, compare_indices);
    }
    return series_select(chunking->source.series, indices, count);
}

static Value chunk_ending_at(const Chunking *chunking, Time end) {
    Value chunk = points_of_chunk(chunking, end);
    int64_t span = chunking->source.series->buckets.span, width = (int64_t)chunking->width;
    if (!is_absent(chunk) && span != 0 && !misses_buckets(chunking, end)) {
        bool fits = width % span == 0 && width / span <= MAX_SERIES_SIZE;
        chunk.series->buckets = buckets_of((int64_t)end, span, fits ? width / span : 0);
    }
    return series_labelled(chunk, chunking->label, long_value((int64_t)end));
}

// The first end from `end` on whose chunk may have a point, or one past the newest chunk.
static Time skip_empty(const Chunking *chunking, Time end) {
    size_t after = count_after(chunking, end - chunking->width - chunking->overlap);
    if (after == 0) {
        return chunking->newest + 1;
    }
    Time reach = tick_by_age(chunking, after - 1) - chunking->overlap;
    return reach <= end ? end : end_for(chunking, end, reach);
}

static Value cut(Vm *vm, const Chunking *chunking) {
    Time end = end_for(chunking, chunking->newest, MAX(chunking->oldest, INT64_MIN));
    Time most = MAX_EMPTY_CHUNKS + 3 * (Time)chunking->source.series->size;
    if (chunking->keeps_empty && (chunking->newest - end) / chunking->width > most) {
        vm_record_error(vm, "would make more than %d empty chunks", MAX_EMPTY_CHUNKS);
        return ABSENT;
    }
    OWNED Value chunks = list_new(vm->heap, 0);
    for (; !is_absent(chunks); end += chunking->width) {
        end = chunking->keeps_empty ? end : skip_empty(chunking, end);
        if (end > chunking->newest) {
            break;
        }
        OWNED Value chunk = chunk_ending_at(chunking, end);
        bool unwanted = !is_absent(chunk) && chunk.series->size == 0 && !chunking->keeps_empty;
        if (!vm_poll(vm) || (!unwanted && !list_push(chunks.list, take(&chunk)))) {
            return ABSENT;
        }
    }
    return take(&chunks);
}

// Sets `newest` and `oldest`, where a `last` or `count` of 0 means as far as the points go.
static void find_ends(Chunking *chunking, int64_t last, int64_t count) {
    Series *series = chunking->source.series;
    Time width = chunking->width;
    // Only an encoder gets chunks that hold nothing but the overlap of its ends.
    Time reach = chunking->order ? chunking->overlap : 0;
    Time latest = series_last_tick(series) + reach;
    chunking->newest = last != 0                      ? last
                       : series_is_bucketized(series) ? series->buckets.last
                       : latest < 0 && latest % width != 0 && !chunking->order
                           ? end_for(chunking, 0, latest) + width
                           : end_for(chunking, 0, latest);
    if (count != 0) {
        chunking->oldest = chunking->newest - ((Time)count - 1) * width;
    } else if (series->size == 0) {
        chunking->oldest = chunking->newest + 1;
    } else {
        Time earliest = tick_by_age(chunking, series->size - 1) - reach;
        bool at_least_one = !chunking->order && chunking->overlap == 0;
        chunking->oldest = at_least_one ? MIN(earliest, chunking->newest) : earliest;
    }
    if (!chunking->keeps_empty && chunking->newest > latest) {
        chunking->newest = end_for(chunking, chunking->newest, latest);
    }
}

enum { LAST = 1, WIDTH, OVERLAP, COUNT, LABEL, KEEP_EMPTY };

static bool require_chunkable(Vm *vm, const Series *series, const Value *args) {
    if (args[WIDTH].integer <= 0 || args[OVERLAP].integer > args[WIDTH].integer) {
        return fail(vm, "needs a width that is above 0 and no less than the overlap");
    }
    if (map_find(series->labels.map, args[LABEL])) {
        return fail(vm, "needs a new label, but a series has '%.*s' already", SHOWN(args[LABEL]));
    }
    return series->buckets.span <= args[WIDTH].integer ||
           fail(vm, "needs chunks at least as wide as the buckets");
}

static Value chunk_one(Vm *vm, Value value, const Value *args) {
    Series *series = value.series;
    if (!require_chunkable(vm, series, args)) {
        return ABSENT;
    }
    if (series->size == 0 && !series_is_bucketized(series) && args[LAST].integer == 0) {
        return list_new(vm->heap, 0);
    }
    SCRATCH uint32_t *order = is_encoder(value) ? allocate(series->size, sizeof *order) : NULL;
    if (is_encoder(value)
            ? !order || !rank_keys(heap_of(series), series->ticks, series->size, true, order)
            : !series_sort(series, true)) {
        return ABSENT;
    }
    Chunking chunking = {.source = value,
                         .order = order,
                         .width = args[WIDTH].integer,
                         .overlap = MAX(args[OVERLAP].integer, 0),
                         .label = args[LABEL],
                         .keeps_empty = args[KEEP_EMPTY].integer};
    find_ends(&chunking, args[LAST].integer, args[COUNT].integer);
    return cut(vm, &chunking);
}

FOR_EACH_SERIES(
    chunk_one, "CHUNK",
    "series:SERIES|LIST last:LONG width:LONG overlap:LONG count:LONG label:STRING "
    "keep_empty:BOOLEAN -> LIST",
    "Cuts a series into chunks labelled by their ends. A `last` or `count` of 0 is worked out.")

// A label stays unless a later chunk has another value for it.
static bool merge_metadata(Vm *vm, Series *fused, const Series *chunk) {
    FOR_ENTRIES (entry, chunk->labels.map) {
        const Value *kept = map_find(fused->labels.map, entry->key);
        if (kept && !string_equal(*kept, entry->value)) {
            release(map_remove(fused->labels.map, entry->key));
        }
    }
    fused->buckets = buckets_covering(fused->buckets, chunk->buckets);
    if (chunk->size > 0 && fused->type != TYPE_ABSENT && chunk->type != fused->type) {
        return fail(vm, "needs chunks of one type, not %s and %s", type_name(fused->type),
                    type_name(chunk->type));
    }
    return true;
}

FUNCTION(fuse, "FUSE", "chunks:LIST -> GTS",
         "One series of the points of all, with the name, labels and buckets that they agree on.") {
    const List *chunks = args[0].list;
    OWNED Value fused = series_new(vm->heap, TYPE_GTS);
    if (is_absent(fused) || !require_items(vm, chunks, ONLY_GTS) || chunks->size == 0) {
        return chunks->size == 0 && push(vm, take(&fused));
    }
    const Series *first = chunks->items[0].series;
    size_t size = 0;
    bool one_name = true;
    for (size_t i = 0; i < chunks->size; i++) {
        size += chunks->items[i].series->size;
        one_name &= string_equal(chunks->items[i].series->name, first->name);
    }
    Series *series = fused.series;
    if (one_name) {
        assign(&series->name, share(first->name));
    }
    assign(&series->labels, map_clone(first->labels));
    series->buckets = first->buckets;
    bool ok = !is_absent(series->labels) && series_reserve(series, size, false, false);
    for (size_t i = 0; ok && i < chunks->size; i++) {
        const Series *chunk = chunks->items[i].series;
        ok = merge_metadata(vm, series, chunk) && series_add_range(series, chunk, 0, chunk->size);
    }
    return ok && push(vm, take(&fused));
}
