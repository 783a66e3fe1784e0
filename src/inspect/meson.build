sources += files(
  'describe.c',
  'place_name.c',
  'subject.c',
)
