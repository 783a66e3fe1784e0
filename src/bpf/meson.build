# Each name stands for NAME.bpf.c, which runs in the kernel.
runtime_names = [
  'aggregate',
  'branch',
  'branch_hardware',
  'branch_software',
  'cgroup',
  'copy',
  'emulate',
  'family',
  'frame',
  'jstack',
  'loader',
  'number',
  'path',
  'pid',
  'pointer',
  'record',
  'repeat',
  'scope',
  'search',
  'speculation',
  'string',
  'suspend',
  'tail_call',
  'task',
  'tick',
  'user_code',
  'user_memory',
  'ustack',
  'ustack_mapping',
  'ustack_message',
  'variable',
  'vma',
  'vtime',
]

clang = find_program('clang', native: true)
runtime_flags = [
  '--target=' + (host_machine.endian() == 'big' ? 'bpfeb' : 'bpfel'),
  '-mcpu=v3', '-std=gnu11', '-ffreestanding', '-fno-stack-protector', '-O2', '-g',
  '-Wall', '-Wextra', '-Wshadow', '-I' + meson.current_source_dir() / '..',
] + (get_option('werror') ? ['-Werror'] : [])

runtime_objects = []
foreach name : runtime_names
  full = custom_target(
    input: name + '.bpf.c',
    output: name + '.debug.o',
    depfile: name + '.d',
    command: [clang, runtime_flags, '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@'],
  )
  # -g is for the BTF alone.
  runtime_objects += custom_target(
    input: full,
    output: name + '.bpf.o',
    command: [find_program('llvm-objcopy', native: true), '--strip-debug', '--discard-all',
              '--remove-section=.BTF.ext', '--remove-section=.rel.BTF.ext', '@INPUT@', '@OUTPUT@'],
  )
endforeach

sources += custom_target(
  input: configure_file(input: 'objects.S.in', output: 'objects.S',
                        configuration: { 'NAMES': ', '.join(runtime_names) }),
  output: 'objects.o',
  depends: runtime_objects,
  command: [cc.cmd_array(), '-Wa,-I' + meson.current_build_dir(), '-c', '@INPUT@', '-o', '@OUTPUT@'],
)
