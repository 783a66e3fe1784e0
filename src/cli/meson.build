cli_sources = files(
  'cfi.c',
  'main.c',
)
