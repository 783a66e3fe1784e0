sources += files(
  'code.c',
  'image.c',
  'image_file.c',
  'kernel.c',
  'outcome.c',
  'replay.c',
  'slice.c',
  'states.c',
)
