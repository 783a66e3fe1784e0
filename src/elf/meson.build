sources += files(
  'compress.c',
  'debug_info.c',
  'demangle.c',
  'elf_file.c',
  'go_functions.c',
  'kallsyms.c',
  'kernel_file.c',
  'source.c',
  'symbols.c',
  'usdt_note.c',
  'variables.c',
)
