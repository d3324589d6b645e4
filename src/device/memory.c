/* Stream-ordered memory.
 *
 * Device memory comes from CUDA's own stream-ordered pool. cudaFreeHost waits for the whole device, so a
 * pinned block that is freed stays here, with an event, and serves another allocation once that event has
 * passed. */
#include "base/alloc.h"
#include "device/context.h"
#include "device/pointer.h"

#include <pthread.h>
#include <search.h>

typedef struct pinned_block {
  void *memory; /* first, as the key of the tree */
  size_t bytes;
  int device;
  void *last_use; /* an event */
  struct pinned_block *next_freed;
} pinned_block;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *in_use; /* a tree for tsearch */
static pinned_block *freed;

static int compare_addresses(const void *a, const void *b) {
  const uintptr_t left = (uintptr_t) * (void *const *)a, right = (uintptr_t) * (void *const *)b;
  return (left > right) - (left < right);
}

/* Eight sizes to each doubling: an allocation that creeps up still finds its block, and little is wasted. */
static size_t block_size(size_t bytes) {
  size_t step = 4096;
  while (16 * step < bytes) step *= 2;
  return (bytes + step - 1) / step * step;
}

static void discard(pinned_block *block) {
  sfi_event_destroy(block->last_use);
  if (block->memory)
    (void)sfi_pinned_free(block->memory); /* the caller reports an earlier failure, or retries */
  free(block);
}

static sf_status last_use_ended(const pinned_block *block, bool *ended) {
  SFI_RETURN_RELAXED(sfi_event_query(block->last_use, ended));
}

/* Takes a freed block that the GPU is done with, of this size (0: any). *found stays NULL without one. */
static sf_status take_freed(int device, size_t bytes, pinned_block **found) {
  *found = NULL;
  for (pinned_block **at = &freed; *at; at = &(*at)->next_freed) {
    bool done = false;
    if ((*at)->device == device && (!bytes || (*at)->bytes == bytes)) SFI_TRY(last_use_ended(*at, &done));
    if (!done) continue;
    *found = *at;
    *at = (*at)->next_freed;
    break;
  }
  return SF_OK;
}

/* When memory has run out, gives freed blocks back one by one until the new one fits. */
static sf_status pin(pinned_block *block) {
  for (;;) {
    pinned_block *spare;
    const sf_status status = sfi_pinned_allocate(block->bytes, &block->memory);
    if (!status) return SF_OK;
    block->memory = NULL;
    if (status != SF_ERR_MEMORY) return status;
    SFI_TRY(take_freed(block->device, 0, &spare));
    if (!spare) return status;
    discard(spare);
  }
}

static sf_status allocate_pinned(int device, size_t bytes, void **pointer) {
  pinned_block *block;
  sf_status status = SF_OK;
  SFI_TRY(take_freed(device, block_size(bytes), &block));
  if (!block) {
    SFI_TRY(SFI_ZALLOC(block, 1));
    *block = (pinned_block){.bytes = block_size(bytes), .device = device};
    status = sfi_event_create(&block->last_use);
    if (!status) status = pin(block);
  }
  if (!status && !tsearch(block, &in_use, compare_addresses))
    status = SFI_FAIL(SF_ERR_MEMORY, "host memory ran out");
  if (!status)
    *pointer = block->memory;
  else
    discard(block);
  return status;
}

static sf_status free_pinned(const sf_context *context, void *pointer) {
  pinned_block **node = tfind(&pointer, &in_use, compare_addresses);
  if (!node || (*node)->device != context->device)
    return SFI_FAIL(SF_ERR_ARGUMENT,
                    "pointer (%p) is not from sf_memory_allocate on device %d, or is freed already", pointer,
                    context->device);
  pinned_block *block = *node;
  SFI_TRY(sfi_event_record(block->last_use, context->stream));
  tdelete(block, &in_use, compare_addresses);
  block->next_freed = freed;
  freed = block;
  return SF_OK;
}

static sf_status allocate(const sf_context *context, sf_memory_kind kind, size_t bytes, void **pointer) {
  SFI_TRY(SFI_NEED(pointer));
  if (kind != SF_MEMORY_DEVICE && kind != SF_MEMORY_PINNED)
    return SFI_FAIL(SF_ERR_ARGUMENT, "kind is %d, not SF_MEMORY_DEVICE or SF_MEMORY_PINNED", (int)kind);
  if (bytes > PTRDIFF_MAX) return SFI_FAIL(SF_ERR_MEMORY, "no array can have %zu bytes", bytes);
  SFI_TRY(sfi_refuse_capture(context, "sf_memory_allocate"));
  if (!bytes) return SF_OK;
  if (kind == SF_MEMORY_DEVICE) {
    const sf_status status = SFI_CUDA(cudaMallocAsync(pointer, bytes, context->stream));
    return !status ? SF_OK : SFI_FAIL(status, "allocating %zu bytes: %s", bytes, sf_last_error());
  }
  pthread_mutex_lock(&lock);
  const sf_status status = allocate_pinned(context->device, bytes, pointer);
  pthread_mutex_unlock(&lock);
  return status;
}

sf_status sf_memory_allocate(sf_context *context, sf_memory_kind kind, size_t bytes, void **pointer) {
  if (pointer) *pointer = NULL;
  SFI_RETURN_ON_DEVICE(context, allocate(context, kind, bytes, pointer));
}

static sf_status release(sf_context *context, void *pointer) {
  sf_memory_kind kind;
  if (!pointer) return SF_OK;
  SFI_TRY(sfi_refuse_capture(context, "sf_memory_free"));
  SFI_TRY(sf_memory_kind_of(context, pointer, &kind));
  if (kind == SF_MEMORY_DEVICE) return SFI_CUDA(cudaFreeAsync(pointer, context->stream));
  pthread_mutex_lock(&lock);
  const sf_status status = free_pinned(context, pointer);
  pthread_mutex_unlock(&lock);
  return status;
}

sf_status sf_memory_free(sf_context *context, void *pointer) {
  SFI_RETURN_ON_DEVICE(context, release(context, pointer));
}

sf_status sf_memory_copy(sf_context *context, void *to, const void *from, size_t bytes) {
  SFI_TRY(SFI_NEED(context));
  if (!bytes) return SF_OK;
  SFI_TRY(SFI_NEED(to));
  SFI_TRY(SFI_NEED(from));
  SFI_RETURN_ON_DEVICE(context, sfi_copy_async(to, from, bytes, context->stream));
}

static sf_status set(const sf_context *context, void *pointer, int value, size_t bytes) {
  if (!bytes) return SF_OK;
  SFI_TRY(sfi_need_reachable(context, pointer, "pointer"));
  return SFI_CUDA(cudaMemsetAsync(pointer, value, bytes, context->stream));
}

sf_status sf_memory_set(sf_context *context, void *pointer, int value, size_t bytes) {
  SFI_RETURN_ON_DEVICE(context, set(context, pointer, value, bytes));
}
