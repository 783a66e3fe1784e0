# The D that is built into the program.
library_files = files(
  'arch/' + host_machine.cpu_family() + '.d',
  'cpu.d',
  'errno.d',
  'faults.d',
  'fcntl.d',
  'files.d',
  'goroutine.d',
  'locks.d',
  'mman.d',
  'net.d',
  'process.d',
  'providers/fault.d',
  'providers/io.d',
  'providers/ip.d',
  'providers/lockstat.d',
  'providers/proc.d',
  'providers/sched.d',
  'providers/tcp.d',
  'providers/udp.d',
  'signal.d',
  'socket.d',
  'types.d',
  'variables.d',
)

embed = find_program('../scripts/embed')
library_source = custom_target('library',
  input: library_files,
  output: 'embedded_library.c',
  command: [embed, 'embedded_library', 'lib', '@INPUT@'],
  capture: true,
)
