sources += files(
  'code.c',
  'formula.c',
  'image.c',
  'image_file.c',
  'kernel.c',
  'locate.c',
  'outcome.c',
  'replay.c',
  'scope.c',
  'select.c',
  'slice.c',
  'states.c',
)
