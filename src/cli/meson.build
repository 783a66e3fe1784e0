cli_sources = files(
  'cfi.c',
  'disasm.c',
  'list.c',
  'main.c',
  'profile.c',
  'provider.c',
  'run.c',
  'session.c',
  'trace.c',
)
