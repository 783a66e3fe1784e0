cli_sources = files(
  'cfi.c',
  'disasm.c',
  'main.c',
)
