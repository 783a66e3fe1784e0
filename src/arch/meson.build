sources += files(
  'aarch64_decoder.c',
  'aarch64_effect.c',
  'arch.c',
  'capstone.c',
  'decoder.c',
  'frame_abi.c',
  'go_abi.c',
  'operand_text.c',
  's390x_decoder.c',
  's390x_effect.c',
  's390x_opcodes.c',
)

if zydis.found()
  sources += files('x86_decoder.c', 'x86_effect.c', 'x86_hazard.c', 'x86_print.c')
endif

# What only tracing needs, and so only for the processor that Dowse will run on.
sources += files({
  'aarch64': ['aarch64.c', 'aarch64_syscalls.c', 'aarch64_thread.c'],
  's390x': ['s390x.c', 's390x_stepping.c', 's390x_syscalls.c', 's390x_thread.c'],
  'x86_64': ['x86_64.c', 'x86_syscalls.c', 'x86_thread.c'],
}[host_machine.cpu_family()])
