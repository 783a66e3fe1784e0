sources += files(
  'debug_info.c',
  'decompress.c',
  'elf_file.c',
  'kallsyms.c',
  'source.c',
  'symbols.c',
)
