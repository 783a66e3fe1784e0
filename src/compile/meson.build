sources += files(
  'compile.c',
  'emit.c',
  'field.c',
  'group.c',
  'ir.c',
  'link.c',
  'maps.c',
  'optimize.c',
  'print.c',
  'regalloc.c',
  'runtime.c',
  'storage.c',
  'survey.c',
  'unwind_maps.c',
  'usdt_header.c',
)
subdir('lower')
