sources += files(
  'catalog.c',
  'dtrace.c',
  'perf.c',
  'profile.c',
  'syscall.c',
)
