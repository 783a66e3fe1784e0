# Programs for tests to trace. Each name stands for NAME.c; they are on a test's PATH.
workload_names = [
  'absent_pages',
  'branches',
  'calls',
  'crashes',
  'delicate',
  'example',
  'failing',
  'hangs',
  'lives',
  'odd_calls',
  'plugins',
  'random_expressions',
  'random_program',
  'random_strings',
  'random_structs',
  'refused',
  'same_id',
  'sockets',
  'spin',
  'stacks',
  'stepped',
  'tail_calls',
  'timed_calls',
  'touches',
  'turns',
  'witness',
]

# These are built a second time, as NAME32, where the compiler can.
workload_names_32 = [
  'calls',
  'failing',
  'hangs',
  'stacks',
  'crashes',
  'delicate',
  'tail_calls',
]

if cc.has_header('sys/sdt.h')
  workload_names += ['family', 'functions', 'preempted', 'prologues', 'ticker']
  workload_names_32 += 'functions'
endif

# A workload is the same in every build: sanitizers would add system calls, frames and threads.
workload_options = ['b_sanitize=none', 'optimization=2', 'debug=true']
workloads = []

foreach name : workload_names
  workloads += executable(name, name + '.c', dependencies: dependency('threads'),
    override_options: workload_options, build_by_default: false)
endforeach

if not meson.is_cross_build() and add_languages('cpp', native: false, required: false)
  workloads += executable('leaks', '../tools/data/leaks.cc',
    override_options: ['b_sanitize=none', 'optimization=0', 'cpp_std=c++17'], build_by_default: false)
endif

workloads += executable('shapes', '../types/data/shapes.c', '../types/data/area.c',
  override_options: workload_options, build_by_default: false)

if cc.has_header('sys/sdt.h')
  foreach version : ['1', '2']
    workloads += shared_module('plugin' + version, 'plugin.c', c_args: '-DVERSION=' + version,
      name_prefix: '', override_options: workload_options, build_by_default: false)
  endforeach
endif

# Debian installs <sys/sdt.h> for the native word size alone.
flags_32 = ['-m32', '-idirafter', '/usr/include/x86_64-linux-gnu']

if cc.links('#include <errno.h>\nint main(void) { return 0; }', args: '-m32', name: '32-bit programs')
  foreach name : workload_names_32
    workloads += executable(name + '32', name + '.c', c_args: flags_32, link_args: ['-m32', '-pthread'],
      override_options: workload_options, build_by_default: false)
  endforeach
endif
