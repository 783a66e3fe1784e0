sources += files(
  'call.c',
  'call_script.c',
  'capture.c',
  'constants.c',
  'form.c',
  'memory_form.c',
  'signature.c',
)

foreach name : ['kernel_constants', 'libc_constants']
  sources += custom_target(
    input: name + '.txt',
    output: name + '.c',
    command: [find_program('../../scripts/constants'), name, '@INPUT@', cc.cmd_array()],
    capture: true,
  )
endforeach
