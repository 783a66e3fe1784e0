	.section .rodata
	.globl flame_graph_script
flame_graph_script:
	.incbin "flame_graph.js"
	.byte 0

	.section .note.GNU-stack, "", %progbits
