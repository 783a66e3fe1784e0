# The scripts of `dowse run`.
tool_files = files(
  'errinfo.d',
  'execsnoop.d',
  'funclatency.d',
  'iolatency.d',
  'iosnoop.d',
  'iotop.d',
  'offcpu.d',
  'opensnoop.d',
  'runqlat.d',
  'runqslower.d',
  'syscalls.d',
  'tcpconnect.d',
)

tools_source = custom_target('tools',
  input: tool_files,
  output: 'embedded_tools.c',
  command: [embed, 'embedded_tools', 'tools', '@INPUT@'],
  capture: true,
)
