/* An image as it exists in the kernel: its maps, its programs and their links. */
#pragma once

#include "compile/bpf_image.h"

struct loaded_image {
	const struct bpf_image *image;
	VEC(int) maps;     /* by index; -1 until something needs it */
	VEC(int) programs; /* as in image->progs */
	VEC(int) links;
	uint64_t missed_by_closed_links;

	uint8_t *memory; /* D's, mapped */
};

/* Loads and attaches the BPF programs that are not yet. */
MUST_USE struct error *loaded_image_attach(struct loaded_image *loaded);
void loaded_image_detach(struct loaded_image *loaded);
void loaded_image_free(struct loaded_image *loaded);

/* Creates the map on first use. */
MUST_USE struct error *loaded_image_map(struct loaded_image *loaded, uint32_t index, int *fd);

/* Runs the program of BEGIN or END, if the script has one. */
MUST_USE struct error *loaded_image_fire(const struct loaded_image *loaded, uint32_t probe_id);

/* How many firings the kernel has skipped because the same program was already running. */
uint64_t loaded_image_missed(const struct loaded_image *loaded);

static inline struct trace_control *loaded_image_control(const struct loaded_image *loaded)
{
	return (struct trace_control *)loaded->memory;
}

static inline struct cpu_area *loaded_image_cpu_area(const struct loaded_image *loaded,
						     uint32_t cpu)
{
	const struct memory_layout *layout = &loaded->image->memory;

	return (struct cpu_area *)(loaded->memory + layout->cpu_areas +
				   cpu * layout->cpu_area_size);
}

static inline struct buffer_positions *
loaded_image_buffer_positions(const struct loaded_image *loaded, uint32_t slot)
{
	return (struct buffer_positions *)(loaded->memory +
					   loaded->image->memory.buffer_positions) +
	       slot;
}

/* load.c: one map or one program. In `code`, maps are already named by descriptor. */
MUST_USE struct error *create_map(const struct map_spec *spec, int *fd);
MUST_USE struct error *load_program(const struct compiled_prog *prog, const struct bpf_insn *code,
				    int *fd);
