sources += files(
  'catalog.c',
  'dtrace.c',
  'perf.c',
  'profile.c',
  'raw_tracepoint.c',
  'syscall.c',
)
