/* What the rest of the library needs of a GPU, with no CUDA type. A build without CUDA has the same
 * functions: it can make no context, so those that need one are never reached. */
#ifndef SFI_DEVICE_DEVICE_H
#define SFI_DEVICE_DEVICE_H

#include <starforest.h>
#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Contexts. A link holds a reference. Releasing never waits and never touches a borrowed stream. ---- */

sf_context *sfi_context_retain(sf_context *context);
void sfi_context_release(sf_context *context); /* accepts NULL */
void *sfi_context_stream(const sf_context *context);
int sfi_context_device(const sf_context *context);

/* How many this process has, for the kernels. */
int sfi_live_contexts(void);

/* ---- The current device. Calls below this section act on it. ---- */

/* Makes a device current until sfi_device_leave restores the caller's. It is cheap if they are the same. */
typedef struct {
  void *previous;
  bool switched;
} sfi_device_scope;

sf_status sfi_device_enter(int device, sfi_device_scope *scope);
void sfi_device_leave(const sfi_device_scope *scope);

/* False once the program has reset the device or CUDA is shutting down: what lived on it is gone. */
bool sfi_device_alive(int device);

typedef struct {
  unsigned char uuid[16];
  int multiprocessors;
  bool mps;          /* this process shares the GPU through MPS */
  bool stream_waits; /* sfi_stream_wait_nonzero works */
} sfi_gpu;

/* Cached after the first call for a device. */
sf_status sfi_gpu_describe(int device, sfi_gpu *gpu);

/* Whether kernels on `device` can store into the memory of the GPU with this UUID: the same GPU, or a visible
 * one with peer access. */
sf_status sfi_gpu_reaches(int device, const unsigned char uuid[16], bool *reaches);

sf_status sfi_device_synchronize(void);

/* ---- Pointers ---- */

/* Whether the array is device or managed memory. Device memory of another GPU than `device` is
 * SF_ERR_ARGUMENT. Legal during a capture. */
sf_status sfi_array_on_device(const void *array, int device, bool *on_device);

/* Whether the host cannot touch the array. It needs no context, never starts CUDA, and takes some tens of
 * nanoseconds in a process that has not loaded the driver. */
bool sfi_array_device_only(const void *array);

/* ---- Blocks of memory, for pools to divide. Running out is SF_ERR_MEMORY. ---- */

sf_status sfi_device_allocate(size_t bytes, void **block);
sf_status sfi_device_free(void *block);

/* Host memory that kernels reach at the same address. */
sf_status sfi_pinned_allocate(size_t bytes, void **block);
sf_status sfi_pinned_free(void *block);

typedef struct {
  char bytes[64];
} sfi_ipc_handle;

sf_status sfi_ipc_export(void *block, sfi_ipc_handle *handle);
sf_status sfi_ipc_open(const sfi_ipc_handle *handle, void **block);
sf_status sfi_ipc_close(void *block);

/* ---- Streams and events ---- */

/* A number that tells the stream's capture from all others, or 0 if it is in none. */
sf_status sfi_stream_capture(void *stream, uint64_t *capture);

/* A capture in CUDA's default mode, of any stream by any thread, is broken by a call that allocates, waits or
 * asks whether work has finished. These exempt this thread in between. */
sf_status sfi_capture_relax(int *mode);
void sfi_capture_restore(int mode);

/* Returns the status of `call`, which is made between those two. */
#define SFI_RETURN_RELAXED(call)        \
  do {                                  \
    int mode_;                          \
    SFI_TRY(sfi_capture_relax(&mode_)); \
    const sf_status relaxed_ = (call);  \
    sfi_capture_restore(mode_);         \
    return relaxed_;                    \
  } while (0)

/* Makes the stream wait, without running a kernel, until each of these 32-bit device words is at least 1. It
 * can be captured. */
sf_status sfi_stream_wait_nonzero(void *stream, int count, uint32_t *const words[]);

/* Between any kinds of memory. */
sf_status sfi_copy_async(void *to, const void *from, size_t bytes, void *stream);

/* The same on a non-blocking stream of the library's own, so behind none of the caller's work. The bytes have
 * arrived when it returns. Thread-safe. */
sf_status sfi_copy_now(void *to, const void *from, size_t bytes);

/* Zeroes device memory in the same way. */
sf_status sfi_zero_now(void *to, size_t bytes);

/* Events without timing. */
sf_status sfi_event_create(void **event);
void sfi_event_destroy(void *event); /* accepts NULL */
sf_status sfi_event_record(void *event, void *stream);
sf_status sfi_event_query(void *event, bool *done); /* the caller relaxes the capture mode */

/* ---- Kernels ---- */

/* Loads those of sf_shift, sf_scale and sf_axpy. CUDA would do so in their first launch, and may then wait
 * for a stream that waits for a neighbour. */
sf_status sfi_vector_kernels_load(void);

/* ---- NVTX ranges. Without a profiler they cost a load and a branch, and never start CUDA. ---- */

void sfi_range_push(const char *name);
void sfi_range_pop(void);

#ifdef __cplusplus
}
#endif
#endif
