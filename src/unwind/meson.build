sources += files(
  'cfi.c',
  'cfi_expression.c',
  'cfi_program.c',
  'gaps.c',
  'go.c',
  'table.c',
  'runtime/cpython.c',
  'runtime/cpython_code.c',
  'runtime/runtime.c',
)
