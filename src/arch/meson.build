sources += files(
  'arch.c',
  'decoder.c',
  'frame_abi.c',
  'operand_text.c',
  'x86_64.c',
  'x86_decoder.c',
  'x86_effect.c',
  'x86_hazard.c',
  'x86_syscalls.c',
  'x86_thread.c',
)
