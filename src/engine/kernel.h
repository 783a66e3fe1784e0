/* An image as it exists in the kernel: its maps, its programs and their links. */
#pragma once

#include "compile/image.h"

struct loaded_image {
	const struct bpf_image *image;
	VEC(int) maps;     /* by index; -1 until something needs it */
	VEC(int) programs; /* by executable */
	VEC(int) links;
	uint64_t missed_by_closed_links;

	uint8_t *memory; /* D's, mapped */
};

/* Loads and attaches the executables that are not yet. */
MUST_USE struct error *kernel_attach(struct loaded_image *kernel);
void kernel_detach(struct loaded_image *kernel);
void kernel_free(struct loaded_image *kernel);

/* Creates the map on first use. */
MUST_USE struct error *kernel_map(struct loaded_image *kernel, uint32_t index, int *fd);

/* Runs the program of BEGIN or END, if the script has one. */
MUST_USE struct error *kernel_fire(const struct loaded_image *kernel, uint32_t probe_id);

/* How many firings the kernel has skipped because the same program was already running. */
uint64_t kernel_missed(const struct loaded_image *kernel);

static inline struct trace_control *kernel_control(const struct loaded_image *kernel)
{
	return (struct trace_control *)kernel->memory;
}

static inline struct cpu_area *kernel_cpu_area(const struct loaded_image *kernel, uint32_t cpu)
{
	const struct memory_layout *layout = &kernel->image->memory;

	return (struct cpu_area *)(kernel->memory + layout->cpu_areas +
				   cpu * layout->cpu_area_size);
}

static inline struct buffer_positions *kernel_buffer_positions(const struct loaded_image *kernel,
							       uint32_t slot)
{
	return (struct buffer_positions *)(kernel->memory +
					   kernel->image->memory.buffer_positions) +
	       slot;
}

/* load.c: one map or one program. In `code`, maps are already named by descriptor. */
MUST_USE struct error *create_map(const struct map_spec *spec, int *fd);
MUST_USE struct error *load_program(const struct executable *executable,
				    const struct bpf_insn *code, int *fd);
