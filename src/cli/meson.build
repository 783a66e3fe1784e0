cli_sources = files(
  'cfi.c',
  'disasm.c',
  'inspection.c',
  'list.c',
  'main.c',
  'profile.c',
  'provider.c',
  'run.c',
  'session.c',
  'step.c',
  'trace.c',
  'why.c',
)
