#include "value/huge_pages.h"
#include "value/map.h"

enum { LEAST_COLLECTION_INTERVAL = 32 << 20, COLLECTION_GROWTH = 4, RUN_SIZE = 2 * HUGE_PAGE_SIZE };

void heap_init(Heap *heap, bool pooled) {
#ifdef SANITIZED
    pooled = false; // so that the sanitizer sees each block
#endif
    clear_quickly(heap, UNPOOLED_HEAP_SIZE);
    if (pooled) {
        memset(heap->free_blocks, 0, sizeof heap->free_blocks);
        heap->pooled_limit = (size_t)(HEAP_SIZE_CLASSES - 1) * HEAP_GRAIN;
    }
    heap->collect_above = LEAST_COLLECTION_INTERVAL;
    ring_init(&heap->young);
    ring_init(&heap->old);
}

void heap_abandon(Heap *heap) {
    while (heap->pages) {
        Page *page = heap->pages;
        heap->pages = page->next;
        free(page);
    }
}

void heap_finalize(Heap *heap) {
    release(object_value(heap->pinned));
    release(object_value(heap->empty_map));
    heap_collect(heap);
    heap_abandon(heap);
    assert(heap_unpooled_bytes(heap) == 0 && "a value was never released");
}

// Pages are never given back, so the next collection is set by what lives, not by the footprint.
void heap_schedule_collection(Heap *heap) {
    size_t live = heap->footprint;
    for (size_t size_class = 1; size_class <= heap->pooled_limit / HEAP_GRAIN; size_class++) {
        for (FreeBlock *block = heap->free_blocks[size_class]; block; block = block->next) {
            live -= size_class * HEAP_GRAIN;
        }
    }
    heap->collect_above = MAX(COLLECTION_GROWTH * live, heap->footprint + heap->footprint / 16);
    heap->collect_above = MAX(heap->collect_above, LEAST_COLLECTION_INTERVAL);
}

static void *resize_single(Heap *heap, Page *old, size_t size) {
    size_t old_size = old ? old->size : 0;
    Page *page = size <= PTRDIFF_MAX / 2 ? realloc(old, sizeof(Page) + size + READ_SLACK) : NULL;
    if (!page) {
        return NULL;
    }
    prefer_huge_pages(page, size);
    *page = (Page){.heap = heap, .size = size};
    heap->footprint += size - old_size;
    return page + 1;
}

void heap_free_single(void *block) {
    Page *page = (Page *)block - 1;
    page->heap->footprint -= page->size;
    free(page);
}

// A large heap takes its pages in runs that huge pages can back. Only the first of each is listed.
static Page *add_run(Heap *heap) {
    size_t size = heap->footprint < RUN_SIZE ? HEAP_PAGE_SIZE : RUN_SIZE;
    Page *first = aligned_alloc(MIN(size, HUGE_PAGE_SIZE), size);
    if (first) {
        prefer_huge_pages(first, size);
        first->next = heap->pages;
        heap->pages = first;
        heap->pages_left = size / HEAP_PAGE_SIZE;
    }
    return first;
}

static bool add_page(Heap *heap) {
    Page *page = heap->pages_left > 0 ? (Page *)(heap->unused_end + READ_SLACK) : add_run(heap);
    if (!page) {
        return false;
    }
    page->heap = heap;
    heap->pages_left--;
    heap->page_count++;
    heap->unused = (char *)(page + 1);
    heap->unused_end = (char *)page + HEAP_PAGE_SIZE - READ_SLACK;
    heap->footprint += HEAP_PAGE_SIZE;
    return true;
}

void *heap_allocate_slowly(Heap *heap, size_t size) {
    size_t rounded = heap_size_class(heap, size) * HEAP_GRAIN;
    if (rounded == 0) {
        return resize_single(heap, NULL, size);
    }
    if ((size_t)(heap->unused_end - heap->unused) < rounded && !add_page(heap)) {
        return NULL;
    }
    prefetch_to_write(heap->unused + 1024); // a batch's page was last in another core's cache
    heap->unused += rounded;
    return heap->unused - rounded;
}

void *heap_reallocate(Heap *heap, void *memory, size_t old_size, size_t size) {
    if (MIN(old_size, size) > heap->pooled_limit) {
        return resize_single(heap, (Page *)memory - 1, size);
    }
    void *moved = heap_allocate(heap, size);
    if (moved && old_size > 0) {
        memcpy(moved, memory, MIN(old_size, size));
        heap_free(heap, memory, old_size);
    }
    return moved;
}
