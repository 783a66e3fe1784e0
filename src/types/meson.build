sources += files(
  'type.c',
  'type_btf.c',
  'type_kernel.c',
  'type_spelling.c',
)
