#include "library/numbers/random.h"

#include "library/numbers/uuid.h"

#include <pthread.h>
#include <sys/random.h>
#include <unistd.h>

static const char SEEDED_KEY[] = "seeded generator", SYSTEM_KEY[] = "generator";

uint32_t random_below(Random *random, uint32_t bound) {
    uint32_t bits = random_bits(random, 31);
    if ((bound & (bound - 1)) == 0) {
        return (uint32_t)((uint64_t)bits * bound >> 31);
    }
    while (bits - bits % bound + (bound - 1) > INT32_MAX) { // the last, partial run would be a bias
        bits = random_bits(random, 31);
    }
    return bits % bound;
}

static bool draw_from_system(Vm *vm, void *bytes, size_t size) {
    return getentropy(bytes, size) == 0 || fail(vm, "cannot get random bytes from the system");
}

// A generator's state is kept as a LONG.
static Random *generator_in(Value *place) { return (Random *)&place->integer; }

Random *vm_random(Vm *vm, Seeding seeding) {
    Value *place = vm_state(vm, seeding == SEEDED_BY_SYSTEM ? SYSTEM_KEY : SEEDED_KEY);
    if (!place || is_long(*place)) {
        return place ? generator_in(place) : NULL;
    }
    if (seeding == SEEDED_BY_PRNG) {
        vm_record_error(vm, "needs a seed: call PRNG first");
        return NULL;
    }
    int64_t seed;
    if (!draw_from_system(vm, &seed, sizeof seed)) {
        return NULL;
    }
    *place = long_value(seed);
    return generator_in(place);
}

STATEFUL_FUNCTION(set_seed, "PRNG", "seed:LONG ->",
                  "Seeds the generator of SRAND and the other repeatable draws.") {
    Value *place = vm_state(vm, SEEDED_KEY);
    if (place) {
        *place = long_value((int64_t)random_from_seed(args[0].integer).state);
    }
    return place != NULL;
}

static const Seeding BY_SYSTEM = SEEDED_BY_SYSTEM, BY_PRNG = SEEDED_BY_PRNG;

FUNCTION_BODY(draw_double) {
    Random *random = vm_random(vm, *(const Seeding *)form->data);
    return random && push_double(vm, random_double(random));
}
DECLARE_FORM(draw_double, &BY_SYSTEM, REACH_STATE, "RAND RANDOM", "-> DOUBLE",
             "A random number, at least 0 and less than 1. It is not fit for secrets.")
DECLARE_FORM(draw_double, &BY_PRNG, REACH_STATE, "SRAND", "-> DOUBLE",
             "The next number of the sequence that PRNG seeded, at least 0 and less than 1.")

// Words from the system, which are drawn many at a time, as each call of it is dear.
typedef struct Entropy {
    uint64_t words[32]; // the most that one call gives
    size_t left;
    unsigned forks; // when they were drawn: a child must not use its parent's
} Entropy;

static unsigned fork_count;

static void count_fork(void) { fork_count++; }

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(NULL, NULL, count_fork);
}

static Value entropy_new(Vm *vm, MAYBE_UNUSED Value key) {
    return bytes_new(vm->heap, &(Entropy){0}, sizeof(Entropy));
}

STATEFUL_FUNCTION(draw_uuid, "UUID", "-> STRING", "A random UUID, of version 4.") {
    Value kept = vm_remember(vm, long_value(0), entropy_new);
    if (is_absent(kept)) {
        return false;
    }
    Entropy *entropy = kept.object;
    if (entropy->left == 0 || entropy->forks != fork_count) {
        if (!draw_from_system(vm, entropy->words, sizeof entropy->words)) {
            return false;
        }
        entropy->left = COUNT_OF(entropy->words);
        entropy->forks = fork_count;
    }
    const uint64_t *words = entropy->words + (entropy->left -= 2);
    const uint64_t version = 0x4000, variant = 1ULL << 63;
    return push(vm,
                uuid_text(vm->heap, (words[0] & ~0xF000ULL) | version, words[1] >> 2 | variant));
}

// Draws bytes as Java's nextBytes does. `form->data` names the service that makes a number of them.
FUNCTION_BODY(draw_big_integer) {
    enum { MAX_BITS = 332192 }; // 100,000 digits
    int64_t bits = args[0].integer;
    if (bits < 0 || bits > MAX_BITS) {
        return fail(vm, "needs a number of bits from 0 to %d", MAX_BITS);
    }
    size_t size = ((size_t)bits + 7) / 8;
    char *bytes;
    OWNED Value drawn = string_reserve(vm->heap, TYPE_BYTES, size, &bytes);
    Random *random = bytes ? vm_random(vm, SEEDED_BY_PRNG) : NULL;
    for (size_t i = 0; random && i < size; i += 4) {
        uint32_t word = random_bits(random, 32);
        memcpy(bytes + i, &word, MIN(size - i, 4));
    }
    return random && push(vm, vm_call_host(vm, form->data, (Value[]){drawn, args[0]}, 2));
}
DECLARE_FORM(draw_big_integer, "integer_from_draw", REACH_STATE, "SBDRAND",
             "bits:LONG -> BIGDECIMAL",
             "A number below 2^bits, from the sequence that PRNG seeded.")
DECLARE_FORM(draw_big_integer, "prime_from_draw", REACH_STATE, "SBDPROBABLEPRIME",
             "bits:LONG -> BIGDECIMAL",
             "A prime with exactly this many bits, from the sequence that PRNG seeded.")
