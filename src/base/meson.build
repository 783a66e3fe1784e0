sources += files(
  'arena.c',
  'errno_name.c',
  'error.c',
  'file.c',
  'map.c',
  'memory.c',
  'progress.c',
  'reader.c',
  'suggest.c',
  'text.c',
  'vec.c',
)
