sources += files(
  'x86_64.c',
  'x86_syscalls.c',
)
