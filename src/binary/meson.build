sources += files(
  'debug_info.c',
  'decompress.c',
  'elf_file.c',
  'source.c',
  'symbols.c',
)
