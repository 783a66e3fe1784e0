/* Recognises HotSpot 17, 21 and 25, and finds its offsets. hotspot_walk.h steps its frames. */
#include "unwind/runtime/hotspot_code.h"
#include "unwind/runtime/vm_structs.h"

enum {
	FIRST_WITHOUT_NULS = 20, /* in its compressed integers */
	FIRST_WITH_SIDE_TABLES = 25,
};

#define AT(member) offsetof(struct hotspot_layout, member)

/* The second name is for the versions with side tables, where it differs; "" is for none. */
static const struct published {
	size_t at;
	const char *name, *later_name;
} published[] = {
	{ AT(array_length), "GrowableArrayBase::_len" },
	{ AT(array_data), "GrowableArray<int>::_data" },
	{ AT(heap_memory), "CodeHeap::_memory" },
	{ AT(heap_segment_map), "CodeHeap::_segmap" },
	{ AT(heap_segment_shift), "CodeHeap::_log2_segment_size" },
	{ AT(space_low), "VirtualSpace::_low" },
	{ AT(space_high), "VirtualSpace::_high" },
	{ AT(sizeof_heap_block), "HeapBlock" },
	{ AT(queue_buffer), "StubQueue::_stub_buffer" },
	{ AT(queue_size), "StubQueue::_buffer_limit" },
	{ AT(blob_name), "CodeBlob::_name" },
	{ AT(blob_header_size), "CodeBlob::_header_size" },
	{ AT(blob_frame_complete), "CodeBlob::_frame_complete_offset" },
	{ AT(blob_frame_size), "CodeBlob::_frame_size" },
	{ AT(blob_code), "CodeBlob::_code_begin", "CodeBlob::_code_offset" },
	{ AT(sizeof_nmethod), "nmethod" },
	{ AT(method), "CompiledMethod::_method", "nmethod::_method" },
	{ AT(verified_entry), "nmethod::_verified_entry_point", "nmethod::_verified_entry_offset" },
	{ AT(deopt_handler), "CompiledMethod::_deopt_handler_begin",
	  "nmethod::_deopt_handler_offset" },
	{ AT(deopt_mh_handler), "CompiledMethod::_deopt_mh_handler_begin",
	  "nmethod::_deopt_mh_handler_offset" },
	{ AT(original_pc), "nmethod::_orig_pc_offset" },
	{ AT(pc_descs), "nmethod::_scopes_pcs_offset" },
	{ AT(pc_descs_end), "nmethod::_dependencies_offset", "nmethod::_scopes_data_offset" },
	{ AT(scopes), "CompiledMethod::_scopes_data_begin", "nmethod::_scopes_data_offset" },
	{ AT(metadata), "nmethod::_metadata_offset", "CodeBlob::_relocation_size" },
	{ AT(immutable_data), "", "nmethod::_immutable_data" },
	{ AT(mutable_data), "", "CodeBlob::_mutable_data" },
	{ AT(const_method), "Method::_constMethod" },
	{ AT(sizeof_const_method), "ConstMethod" },
	{ AT(constants), "ConstMethod::_constants" },
	{ AT(const_method_words), "ConstMethod::_constMethod_size" },
	{ AT(code_size), "ConstMethod::_code_size" },
	{ AT(name_index), "ConstMethod::_name_index" },
	{ AT(sizeof_pool), "ConstantPool" },
	{ AT(pool_holder), "ConstantPool::_pool_holder" },
	{ AT(source_file_index), "ConstantPool::_source_file_name_index" },
	{ AT(klass_name), "Klass::_name" },
	{ AT(symbol_length), "Symbol::_length" },
	{ AT(symbol_body), "Symbol::_body" },
};

static bool find_offsets(const struct vm_structs *structs, unsigned version,
			 struct hotspot_layout *layout)
{
	uint64_t value;

	for (const struct published *each = published; each < published + ARRAY_SIZE(published);
	     each++) {
		const char *name = version >= FIRST_WITH_SIDE_TABLES && each->later_name
					   ? each->later_name
					   : each->name;

		if (!*name)
			continue;
		if (!vm_structs_find(structs, name, &value) || value >= SCRIPT_COPY_SIZE)
			return false;
		*(uint16_t *)((char *)layout + each->at) = value;
	}
	if (!vm_structs_find(structs, "ConstMethod::_flags", &value) &&
	    !vm_structs_find(structs, "ConstMethod::_flags._flags", &value))
		return false;
	layout->const_flags = value;
	layout->excluded_bytes = version >= FIRST_WITHOUT_NULS;

	/* None of these is first in its class, so a 0 means that its store was not found. */
	return layout->const_flags && layout->method && layout->symbol_body &&
	       layout->heap_segment_map;
}

/* Returns why the frames cannot be read, or NULL. */
static const char *find_layout(struct elf_file *file, struct hotspot_layout *layout)
{
	CLEANUP(vm_structs_free) struct vm_structs structs = { 0 };
	uint64_t address;

	vm_structs_read(file, &structs);
	vm_structs_find(&structs, "Abstract_VM_Version::_vm_major_version", &address);

	unsigned version = runtime_variable(file, address, sizeof(int));

	if (version != 17 && version != 21 && version != 25)
		return "Dowse knows only the versions 17, 21 and 25";
	if (!vm_structs_find(&structs, "CodeCache::_heaps", &layout->heaps) ||
	    !vm_structs_find(&structs, "AbstractInterpreter::_code", &layout->interpreter) ||
	    !vm_structs_find(&structs, "StubRoutines::_call_stub_return_address",
			     &layout->call_stub_return) ||
	    !find_offsets(&structs, version, layout))
		return "it does not describe its classes as a usual build does";
	return NULL;
}

static bool recognize(struct elf_file *file, struct runtime_instance *instance)
{
	if (!runtime_symbol(file, "gHotSpotVMStructs"))
		return false;
	instance->description.kind = RUNTIME_HOTSPOT;
	instance->shortfall =
		runtime_require_x86_64(file) ?: find_layout(file, &instance->description.hotspot);
	return true;
}

const struct runtime hotspot_runtime = { "java", recognize, hotspot_read_code, hotspot_name_frame };
