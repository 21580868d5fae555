// Windows of a series as words (SAX, by Lin and Keogh), and the windows that are like no other.
#include "library/analytics/samples.h"

#include "value/codec.h"
#include "value/sort.h"

enum { MAX_SYMBOL_BITS = 16 };

// The words of all the windows of a series. A word holds the highest bit of every symbol, then the
// next bit of every symbol and so on, so that its prefixes are the words of coarser alphabets.
typedef struct Words {
    size_t window, length; // in points, and in symbols
    unsigned bits;         // in a symbol
    bool standardised;     // each window on its own
    size_t count, size;    // of words, and of one in bytes
    double *values;
    uint8_t *bytes;
} Words;

static void words_free(const Words *words) {
    free(words->values);
    free(words->bytes);
}
#define OWNED_WORDS __attribute__((cleanup(words_free)))

// BYTES of the doubles that part the symbols, which are equally likely under a normal law.
static Value make_breakpoints(Vm *vm, Value alphabet) {
    size_t size = (size_t)alphabet.integer;
    char *bytes;
    Value result = string_reserve(vm->heap, TYPE_BYTES, (size - 1) * sizeof(double), &bytes);
    double *breakpoints = (double *)bytes;
    for (size_t i = 1; breakpoints && i <= size / 2; i++) {
        breakpoints[i - 1] = normal_quantile((double)i / (double)size);
        breakpoints[size - 1 - i] = -breakpoints[i - 1];
    }
    return result;
}

// Each bit of a symbol is one step of a binary search.
static void spell(const Words *words, const double *breakpoints, const double *means,
                  uint8_t *word) {
    Spread spread = words->standardised ? mean_and_deviation(means, words->length, true)
                                        : (Spread){.deviation = 1};
    for (size_t i = 0; i < words->length; i++) {
        double z = (means[i] - spread.centre) / (spread.deviation != 0 ? spread.deviation : 1);
        size_t symbol = 0, place = i;
        for (unsigned bit = words->bits; bit-- > 0; place += words->length) {
            size_t above = !(z <= breakpoints[symbol + (1U << bit) - 1]);
            symbol |= above << bit;
            word[place / 8] |= (uint8_t)(above << (7 - place % 8));
        }
    }
}

static bool spell_all(Vm *vm, const Words *words, size_t points) {
    Value breakpoints = vm_remember(vm, long_value(1 << words->bits), make_breakpoints);
    size_t segment = words->window / words->length;
    SCRATCH double *means = allocate(points, sizeof *means);
    SCRATCH double *window = allocate(words->length, sizeof *window);
    bool ok = !is_absent(breakpoints) && means && window;
    for (size_t i = 0; ok && i + segment <= points; i++) {
        double sum = 0;
        for (size_t k = 0; k < segment; k++) { // a running sum would blur the ties at a breakpoint
            sum += words->values[i + k];
        }
        means[i] = sum / (double)segment;
        ok = vm_pace(vm, segment);
    }
    for (size_t i = 0; ok && i < words->count; i++) {
        for (size_t k = 0; k < words->length; k++) {
            window[k] = means[i + k * segment];
        }
        spell(words, (const double *)breakpoints.bytes, window, words->bytes + i * words->size);
        ok = vm_pace(vm, words->length);
    }
    return ok;
}

// Sorts the series. `shape` is the window, the length of a word and the size of the alphabet.
static bool read_words(Vm *vm, Series *series, const Value *shape, Words *words) {
    int64_t window = as_long(shape[0]), length = as_long(shape[1]), alphabet = as_long(shape[2]);
    if (length < 1 || window < 1 || window % length != 0) {
        return fail(vm, "needs a window that is a positive multiple of the length of a word");
    }
    if (alphabet < 2 || alphabet > 1 << MAX_SYMBOL_BITS || (alphabet & (alphabet - 1)) != 0) {
        return fail(vm, "needs an alphabet of 2, 4, 8... %d symbols", 1 << MAX_SYMBOL_BITS);
    }
    if (!require_bucketized(vm, series) || !require_numeric(vm, series) ||
        !series_sort(series, false)) {
        return false;
    }
    if ((size_t)window > series->size) {
        return true;
    }
    words->window = (size_t)window;
    words->length = (size_t)length;
    words->bits = (unsigned)__builtin_ctzll((uint64_t)alphabet);
    words->count = series->size - words->window + 1;
    words->size = (words->length * words->bits + 7) / 8;
    words->values = copy_samples(series);
    words->bytes = calloc(words->count, words->size);
    return words->values && words->bytes && spell_all(vm, words, series->size);
}

// A STRING that borrows from `text`, or ABSENT.
static Value word_at(const Words *words, size_t index, Buffer *text) {
    text->size = 0;
    buffer_add_encoded(text, ENCODING_OPB64, words->bytes + index * words->size, words->size);
    return buffer_room(text, sizeof(uint64_t)) ? string_view(text->bytes, text->size, true)
                                               : ABSENT;
}

static Value list_words(Vm *vm, Series *series, const Value *args, bool standardised) {
    OWNED_WORDS Words words = {.standardised = standardised};
    OWNED_BUFFER Buffer text = {0};
    OWNED Value result = series_like(series, TYPE_GTS);
    bool ok = !is_absent(result) && read_words(vm, series, args + 1, &words) &&
              series_reserve(result.series, words.count, false, false);
    for (size_t i = 0; ok && i < words.count; i++) {
        ok = series_add(result.series, BARE_POINT(series->ticks[i], word_at(&words, i, &text)));
    }
    return ok ? take(&result) : ABSENT;
}

static Value detect(Vm *vm, Series *series, const Value *args, bool standardised) {
    OWNED_WORDS Words words = {.standardised = standardised};
    OWNED_BUFFER Buffer text = {0};
    OWNED Value wanted = set_of(vm->heap, args[1].list->items, args[1].list->size);
    SCRATCH uint32_t *kept = allocate(series->size, sizeof *kept);
    bool ok = !is_absent(wanted) && kept && read_words(vm, series, args + 2, &words);
    size_t count = 0, next = 0;
    for (size_t i = 0; ok && i < words.count; i++) {
        Value word = word_at(&words, i, &text);
        ok = !is_absent(word);
        if (ok && map_find(wanted.map, word)) {
            for (next = MAX(next, i); next < i + words.window; next++) {
                kept[count++] = (uint32_t)next;
            }
        }
    }
    return ok ? series_select(series, kept, count) : ABSENT;
}

// Discords, by HOT SAX (Keogh, Lin and Fu, 2005). Words only order the search, so it is exact.

typedef struct Candidate {
    double nearest; // the squared distance to the nearest window so far that does not overlap it
    uint32_t rank;  // by word
    uint32_t reach; // windows this near in rank have been compared with it
    bool excluded;
} Candidate;

typedef struct Search {
    Vm *vm;
    const Words *words;
    uint32_t *by_word;
    Candidate *candidates;
} Search;

static int compare_words(void *context, uint32_t a, uint32_t b) {
    const Words *words = context;
    return memcmp(words->bytes + a * words->size, words->bytes + b * words->size, words->size);
}

static void compare_windows(const Search *search, size_t a, size_t b) {
    size_t window = search->words->window;
    if (b >= search->words->count || MAX(a, b) - MIN(a, b) < window) {
        return;
    }
    const double *values = search->words->values;
    double *nearest = &search->candidates[a].nearest, sum = 0;
    for (size_t i = 0; i < window && sum < *nearest; i++) {
        sum += (values[a + i] - values[b + i]) * (values[a + i] - values[b + i]);
    }
    *nearest = MIN(sum, *nearest);
}

// Of two that are equally far from the rest, the earlier wins. `best` may be past the end.
static bool beats(const Search *search, size_t index, size_t best) {
    if (best >= search->words->count) {
        return true;
    }
    double own = search->candidates[index].nearest, other = search->candidates[best].nearest;
    return own > other || (own == other && index < best);
}

// Compares a window with those of ever less similar words, for as long as it may be the best.
static bool challenge(Search *search, size_t index, size_t *best) {
    Candidate *candidate = &search->candidates[index];
    size_t count = search->words->count, rank = candidate->rank;
    while (beats(search, index, *best)) {
        if (candidate->reach >= MAX(rank, count - 1 - rank) || candidate->nearest == 0) {
            *best = index;
            break;
        }
        size_t reach = ++candidate->reach;
        compare_windows(search, index, reach <= rank ? search->by_word[rank - reach] : count);
        compare_windows(search, index,
                        rank + reach < count ? search->by_word[rank + reach] : count);
        if (!vm_pace(search->vm, search->words->window)) {
            return false;
        }
    }
    return true;
}

// In a scattered order, the best changes only about log n times. It is the count if none is left.
static bool next_discord(Search *search, size_t *best) {
    static const uint64_t PRIME = 2654435761; // above any count, so that each index comes up once
    size_t count = search->words->count;
    bool ok = vm_pace(search->vm, count);
    *best = count;
    for (size_t i = 0; ok && i < count; i++) {
        size_t index = i * PRIME % count;
        ok = search->candidates[index].excluded || challenge(search, index, best);
    }
    return ok;
}

// Adds the points of each discord to `kept`, unless an earlier one has. `rules` are the most
// discords, whether they may overlap, and how many times nearer to the rest than the first.
static bool collect_discords(Search *search, const Value *rules, uint32_t *kept, size_t *size) {
    size_t count = search->words->count, window = search->words->window, best;
    SCRATCH bool *taken = calloc(count + window, sizeof *taken);
    double farthest = 0, ratio = rules[2].real;
    for (int64_t found = 0; taken && found < rules[0].integer; found++) {
        if (!next_discord(search, &best)) {
            return false;
        }
        if (best == count ||
            (found > 0 && ratio != 0 && search->candidates[best].nearest * ratio < farthest)) {
            break;
        }
        farthest = MAX(farthest, search->candidates[best].nearest);
        size_t margin = rules[1].integer ? 0 : window - 1;
        for (size_t i = best - MIN(best, margin); i <= best + margin && i < count; i++) {
            search->candidates[i].excluded = true;
        }
        for (size_t i = best; i < best + window; i++) {
            if (!taken[i]) {
                taken[i] = true;
                kept[(*size)++] = (uint32_t)i;
            }
        }
    }
    return taken;
}

static Value find_discords(Vm *vm, Series *series, const Value *args, bool standardised) {
    if (args[4].integer < 1 || !(args[6].real >= 0)) {
        vm_record_error(vm, "needs a count of at least 1 and a ratio that is not negative");
        return ABSENT;
    }
    OWNED_WORDS Words words = {.standardised = standardised};
    if (!read_words(vm, series, args + 1, &words)) {
        return ABSENT;
    }
    SCRATCH uint32_t *by_word = allocate(words.count, sizeof *by_word);
    SCRATCH uint32_t *kept = allocate(series->size, sizeof *kept);
    SCRATCH Candidate *candidates = allocate(words.count, sizeof *candidates);
    if (!by_word || !kept || !candidates ||
        !rank_by_comparison(vm->heap, compare_words, &words, words.count, by_word)) {
        return ABSENT;
    }
    for (uint32_t rank = 0; rank < words.count; rank++) {
        candidates[by_word[rank]] = (Candidate){.nearest = INFINITY, .rank = rank};
    }
    Search search = {vm, &words, by_word, candidates};
    size_t size = 0;
    return words.count == 0 || collect_discords(&search, args + 4, kept, &size)
               ? series_select(series, kept, size)
               : ABSENT;
}

// Declares a function, and its twin that leaves the windows as they are.
#define WORDS_FUNCTIONS(operation, name, signature, help)                                          \
    static Value operation##_standardised(Vm *vm, Value gts, const Value *args) {                  \
        return operation(vm, gts.series, args, true);                                              \
    }                                                                                              \
    static Value operation##_as_given(Vm *vm, Value gts, const Value *args) {                      \
        return operation(vm, gts.series, args, false);                                             \
    }                                                                                              \
    FOR_EACH_GTS(operation##_standardised, name, signature, help)                                  \
    FOR_EACH_GTS(operation##_as_given, "Z" name, signature,                                        \
                 name " for values that are z-scores already.")

WORDS_FUNCTIONS(list_words, "PATTERNS",
                "series:GTS|LIST window:NUMBER length:NUMBER alphabet:NUMBER -> GTS|LIST",
                "For each window of points, a word that spells its shape.")
WORDS_FUNCTIONS(
    detect, "PATTERNDETECTION",
    "series:GTS|LIST words:LIST window:NUMBER length:NUMBER alphabet:NUMBER -> GTS|LIST",
    "The points of the windows that PATTERNS spells as one of some words.")
WORDS_FUNCTIONS(find_discords, "DISCORDS",
                "series:GTS|LIST window:LONG length:LONG alphabet:LONG most:LONG overlap:BOOLEAN "
                "ratio:DOUBLE -> GTS|LIST",
                "The points of the windows that are farthest from any other.")
