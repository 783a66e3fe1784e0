sources += files(
  'format.c',
  'options.c',
)
