cmocka = dependency('cmocka', required: false, disabler: true)

# Each name stands for NAME_test.c.
unit_tests = [
  'base',
  'binary',
  'decoder',
  'emulator',
  'format',
  'inspect',
  'history',
  'kallsyms',
  'options',
  'table',
  'types',
  'type',
]

foreach name : unit_tests
  program = executable(name + '_test', name + '_test.c',
    dependencies: [core, cmocka], build_by_default: false)
  test(name, program, suite: 'unit', timeout: 120)
endforeach
