sources += files(
  'arena.c',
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
