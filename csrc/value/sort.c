// Three ways to sort. Integer keys are inserted if they are nearly in order, as ticks mostly are,
// and otherwise distributed first. A script's comparison gets a merge sort. Strings are turned into
// integer keys, a few bytes at a time.
#include "value/sort.h"

#include "value/huge_pages.h"
#include "value/scratch.h"
#include "value/string.h"

// By key
//
// What is sorted is a word for each item: its key's distance from the least, above its index. So no
// two are equal, and the sort is stable. The lowest bits of a distance may have to wait their turn.

typedef struct Wording {
    const int64_t *keys;
    int64_t flip, least; // all ones to sort the other way; the least key, once flipped
    int dropped_bits, index_bits;
} Wording;

INLINE int bits_in(uint64_t number) { return number ? 64 - __builtin_clzll(number) : 0; }

INLINE uint64_t distance_of(Wording wording, size_t index) {
    return (uint64_t)(wording.keys[index] ^ wording.flip) - (uint64_t)wording.least;
}

INLINE uint64_t word_of(Wording wording, size_t index) {
    return distance_of(wording, index) >> wording.dropped_bits << wording.index_bits | index;
}

INLINE uint32_t index_in(Wording wording, uint64_t word) {
    return (uint32_t)(word & ((1ULL << wording.index_bits) - 1));
}

// Adds a word to `size` that are sorted, and returns how many had to move.
INLINE size_t insert_word(uint64_t *words, size_t size, uint64_t word) {
    size_t place = size;
    for (; UNLIKELY(place > 0 && words[place - 1] > word); place--) {
        words[place] = words[place - 1];
    }
    words[place] = word;
    return size - place;
}

enum { WINDOW = 4 };

// Leaves in the window the greatest of its words and this one, and returns the one that is left.
INLINE uint64_t sink(uint64_t window[WINDOW], uint64_t word) {
    for (int i = WINDOW - 1; i >= 0; i--) {
        uint64_t lesser = MIN(window[i], word);
        window[i] ^= word ^ lesser;
        word = lesser;
    }
    return word;
}

// An insertion sort of at least WINDOW words. The greatest so far stay in registers, so a word that
// is a few places late costs no branch. It gives up if the rest move over `patience` places each.
static bool insert_words(uint64_t *words, size_t size, size_t patience) {
    enum { HEAD_START = 128 };
    uint64_t window[WINDOW] = {0};
    for (size_t i = 0; i < WINDOW; i++) {
        sink(window, words[i]);
    }
    for (size_t done = 0, moves = 0; done < size - WINDOW; done++) {
        size_t moved = insert_word(words, done, sink(window, words[done + WINDOW]));
        if (UNLIKELY(moved) && (moves += moved) > patience * (done + HEAD_START)) {
            return false;
        }
    }
    for (size_t i = 0; i < WINDOW; i++) {
        words[size - WINDOW + i] = window[i];
    }
    return true;
}

enum { MOST_IN_A_BUCKET = 32 }; // that are left to insertion

// Buckets of equal width. There is one for every few words, or if the words would not stay in the
// cache, for as many as will.
typedef struct Spread {
    uint64_t least;
    int shift;
    size_t count;
} Spread;

static Spread spread_over(uint64_t least, uint64_t greatest, size_t size) {
    enum { MOST_CACHED = 1 << 17, BITS_FOR_MORE = 10 };
    int bits = size <= MOST_CACHED ? bits_in(size) - 1 : BITS_FOR_MORE;
    int shift = MAX(bits_in(greatest - least) - bits, 0);
    return (Spread){least, shift, ((greatest - least) >> shift) + 1};
}

static bool roughly_sort(Heap *heap, uint64_t *words, size_t size);

// Puts each word within MOST_IN_A_BUCKET of its place. They come `from` there, or else from keys.
INLINE bool distribute(Heap *heap, const uint64_t *from, Wording wording, Spread spread,
                       uint64_t *words, size_t size) {
    SCRATCH uint32_t *ends = calloc(spread.count, sizeof *ends);
    if (!ends || !heap_may_go_on(heap, size)) {
        return false;
    }
    for (size_t i = 0; i < size; i++) {
        ends[((from ? from[i] : word_of(wording, i)) - spread.least) >> spread.shift]++;
    }
    uint32_t fullest = 0;
    for (uint32_t bucket = 0, start = 0; bucket < spread.count; bucket++) {
        uint32_t count = ends[bucket];
        fullest = MAX(fullest, count);
        ends[bucket] = start;
        start += count;
    }
    for (size_t i = 0; i < size; i++) {
        uint64_t word = from ? from[i] : word_of(wording, i);
        words[ends[(word - spread.least) >> spread.shift]++] = word;
    }
    bool ok = true;
    for (size_t bucket = 0, start = 0; ok && fullest > MOST_IN_A_BUCKET && start < size;
         start = ends[bucket++]) {
        ok = roughly_sort(heap, words + start, ends[bucket] - start);
    }
    return ok;
}

static bool roughly_sort(Heap *heap, uint64_t *words, size_t size) {
    if (size <= MOST_IN_A_BUCKET) {
        return true;
    }
    uint64_t least = words[0], greatest = words[0];
    bool is_sorted = true; // as the words of one key are
    for (size_t i = 1; i < size; i++) {
        is_sorted &= words[i] > greatest;
        least = MIN(least, words[i]);
        greatest = MAX(greatest, words[i]);
    }
    if (is_sorted) {
        return true;
    }
    SCRATCH uint64_t *from = allocate_to_fill(size, sizeof *from);
    return from && distribute(heap, memcpy(from, words, size * sizeof *words), (Wording){0},
                              spread_over(least, greatest, size), words, size);
}

static bool sort_words(Heap *heap, Wording wording, uint64_t widest, uint64_t *words, size_t size) {
    enum { PATIENCE = 4 };
    for (size_t i = 0; i < size; i++) {
        words[i] = word_of(wording, i);
    }
    uint64_t greatest = widest >> wording.dropped_bits << wording.index_bits | (size - 1);
    return insert_words(words, size, PATIENCE) ||
           (distribute(heap, NULL, wording, spread_over(0, greatest, size), words, size) &&
            insert_words(words, size, MOST_IN_A_BUCKET));
}

// Sorts again, by their dropped bits, the words that those alone can tell apart.
static bool sort_by_dropped_bits(Heap *heap, Wording wording, uint64_t *words, size_t size) {
    for (size_t start = 0, end = 1; start < size; start = end++) {
        while (end < size && (words[start] ^ words[end]) >> wording.index_bits == 0) {
            end++;
        }
        for (size_t i = start; end - start > 1 && i < end; i++) {
            uint32_t index = index_in(wording, words[i]);
            uint64_t dropped = distance_of(wording, index) & ((1ULL << wording.dropped_bits) - 1);
            words[i] = dropped << wording.index_bits | index;
        }
        if (!roughly_sort(heap, words + start, end - start)) {
            return false;
        }
        for (size_t i = start + 1; i < end; i++) {
            insert_word(words + start, i - start, words[i]);
        }
    }
    return true;
}

enum { FEW = 24 };

// Each key's place is the number of keys that go before it, which takes no branch and no memory.
static void rank_few_keys(const int64_t *keys, size_t size, bool descending, uint32_t *order) {
    int64_t flipped[FEW];
    uint32_t places[FEW];
    for (size_t i = 0; i < size; i++) {
        int64_t key = flipped[i] = ranked(keys, i, descending).key;
        uint32_t place = (uint32_t)i;
        for (size_t j = 0; j < i; j++) {
            bool is_less = key < flipped[j];
            places[j] += is_less;
            place -= is_less;
        }
        places[i] = place;
    }
    for (size_t i = 0; i < size; i++) {
        order[places[i]] = (uint32_t)i;
    }
}

bool rank_keys(Heap *heap, const int64_t *keys, size_t size, bool descending, uint32_t *order) {
    if (size <= FEW) {
        rank_few_keys(keys, size, descending, order);
        return true;
    }
    int64_t least = keys[0], greatest = keys[0];
    for (size_t i = 1; i < size; i++) {
        least = MIN(least, keys[i]);
        greatest = MAX(greatest, keys[i]);
    }
    uint64_t widest = (uint64_t)greatest - (uint64_t)least;
    int index_bits = bits_in(size - 1);
    Wording wording = {keys, -(int64_t)descending, descending ? ~greatest : least,
                       MAX(bits_in(widest) + index_bits - 64, 0), index_bits};
    SCRATCH uint64_t *words = allocate_to_fill(size, sizeof *words);
    if (!words || !sort_words(heap, wording, widest, words, size) ||
        (wording.dropped_bits > 0 && !sort_by_dropped_bits(heap, wording, words, size))) {
        return false;
    }
    for (size_t i = 0; i < size; i++) {
        order[i] = index_in(wording, words[i]);
    }
    return heap_may_go_on(heap, size);
}

// By comparison

enum { MOST_INSERTED = 31 };

typedef struct Sorter {
    Heap *heap;
    Comparison *compare;
    void *context;
    uint32_t *spare;
} Sorter;

// As in Java, the question is always whether the later item goes first. A script's comparison that
// never answers "equal" then puts the ties of a short list in the same order as there.
static bool overtakes(const Sorter *sorter, uint32_t later, uint32_t earlier) {
    return sorter->compare(sorter->context, later, earlier) < 0;
}

// The size of the run that starts two or more items, after turning it round if it descends.
static size_t take_run(const Sorter *sorter, uint32_t *items, size_t size) {
    bool descends = overtakes(sorter, items[1], items[0]);
    size_t end = 2;
    while (end < size && overtakes(sorter, items[end], items[end - 1]) == descends) {
        end++;
    }
    for (size_t i = 0, j = end - 1; descends && i < j; i++, j--) {
        uint32_t held = items[i];
        items[i] = items[j];
        items[j] = held;
    }
    return end;
}

// A first run and then binary insertion, as Tim Peters's timsort does for short lists.
static void insertion_sort(const Sorter *sorter, uint32_t *items, size_t size) {
    for (size_t next = size > 1 ? take_run(sorter, items, size) : size; next < size; next++) {
        uint32_t item = items[next];
        size_t low = 0;
        for (size_t high = next; low < high;) {
            size_t middle = (low + high) / 2;
            if (overtakes(sorter, item, items[middle])) {
                high = middle;
            } else {
                low = middle + 1;
            }
        }
        memmove(items + low + 1, items + low, (next - low) * sizeof *items);
        items[low] = item;
    }
}

static bool merge_sort(const Sorter *sorter, uint32_t *items, size_t size) {
    if (size <= MOST_INSERTED) {
        insertion_sort(sorter, items, size);
        return true;
    }
    size_t half = size / 2;
    if (!merge_sort(sorter, items, half) || !merge_sort(sorter, items + half, size - half) ||
        !heap_may_go_on(sorter->heap, size)) {
        return false;
    }
    if (!overtakes(sorter, items[half], items[half - 1])) {
        return true;
    }
    const uint32_t *first = memcpy(sorter->spare, items, half * sizeof *items);
    for (size_t left = 0, right = half, to = 0; left < half; to++) {
        bool from_right = right < size && overtakes(sorter, items[right], first[left]);
        items[to] = from_right ? items[right++] : first[left++];
    }
    return true;
}

static void count_up(uint32_t *order, size_t size) {
    for (size_t i = 0; i < size; i++) {
        order[i] = (uint32_t)i;
    }
}

static bool sort_indices(Heap *heap, Comparison *compare, void *context, uint32_t *indices,
                         size_t size) {
    SCRATCH_ARRAY(uint32_t, spare, size / 2);
    return spare && merge_sort(&(Sorter){heap, compare, context, spare}, indices, size);
}

bool rank_by_comparison(Heap *heap, Comparison *compare, void *context, size_t size,
                        uint32_t *order) {
    count_up(order, size);
    return sort_indices(heap, compare, context, order, size);
}

// Strings are sorted by a key made of their first bytes, then those that tie by their next bytes.

enum { KEY_BYTES = 7, MOST_KEYED_BYTES = 16 * KEY_BYTES, FEWEST_KEYED = 2 };

static int compare_strings(void *strings, uint32_t a, uint32_t b) {
    const Value *values = strings;
    return (is_bytes(values[a]) ? bytes_compare : string_compare)(values[a], values[b]);
}

// The last byte counts those that are left, up to one more than the key holds.
static int64_t string_key(Value string, size_t offset) {
    size_t left = size_of(string) - offset;
    uint64_t bytes = low_bytes(load64(string.bytes + offset), MIN(left, KEY_BYTES));
    return (int64_t)(__builtin_bswap64(bytes) | MIN(left, KEY_BYTES + 1)) ^ INT64_MIN;
}

// Sorts the indices of strings whose first `offset` bytes are the same.
static bool sort_strings(Heap *heap, const Value *strings, uint32_t *indices, size_t size,
                         size_t offset) {
    if (size < FEWEST_KEYED || offset > MOST_KEYED_BYTES) {
        return sort_indices(heap, compare_strings, (void *)strings, indices, size);
    }
    SCRATCH_ARRAY(int64_t, keys, size);
    SCRATCH_ARRAY(uint32_t, order, 2 * size);
    if (!keys || !order) {
        return false;
    }
    const uint32_t *unsorted = memcpy(order + size, indices, size * sizeof *order);
    for (size_t i = 0; i < size; i++) {
        __builtin_prefetch(strings[indices[MIN(i + 8, size - 1)]].bytes);
        keys[i] = string_key(strings[indices[i]], offset);
    }
    bool ok = rank_keys(heap, keys, size, false, order);
    for (size_t start = 0, end = 0; ok && start < size; start = end) {
        int64_t key = keys[order[start]];
        for (; end < size && keys[order[end]] == key; end++) {
            indices[end] = unsorted[order[end]];
        }
        if (end - start > 1 && (key & 0xFF) > KEY_BYTES) {
            ok = sort_strings(heap, strings, indices + start, end - start, offset + KEY_BYTES);
        }
    }
    return ok;
}

static bool rank_strings(Heap *heap, const Value *strings, size_t size, uint32_t *order) {
    for (size_t i = 0; i < size && is_string(strings[0]); i++) {
        if (!is_ascii(strings[i]) &&
            string_has_pairs(strings[i])) { // its bytes are not in the order of its units
            return rank_by_comparison(heap, compare_strings, (void *)strings, size, order);
        }
    }
    count_up(order, size);
    return sort_strings(heap, strings, order, size, 0);
}

// For so few, making keys takes longer than comparing.
static void insert_strings(const Value *strings, size_t size, uint32_t *order) {
    for (uint32_t i = 0; i < size; i++) {
        size_t place = i;
        for (; place > 0 && string_compare(strings[i], strings[order[place - 1]]) < 0; place--) {
            order[place] = order[place - 1];
        }
        order[place] = i;
    }
}

bool rank_scalars(Heap *heap, const Value *values, size_t size, uint32_t *order) {
    if (size <= 1 || (size <= 3 && is_string(values[0]))) {
        insert_strings(values, size, order);
        return true;
    }
    if (is_string(values[0]) || is_bytes(values[0])) {
        return rank_strings(heap, values, size, order);
    }
    SCRATCH_ARRAY(int64_t, keys, size);
    for (size_t i = 0; keys && i < size; i++) {
        keys[i] = is_double(values[i]) ? double_sort_key(values[i].real) : values[i].integer;
    }
    return keys && rank_keys(heap, keys, size, false, order);
}
