sources += files(
  'credentials.c',
  'loader.c',
  'mappings.c',
  'process.c',
  'regular_file.c',
)
