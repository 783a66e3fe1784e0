project('dowse', 'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>= 0.63',
  default_options: ['c_std=gnu11', 'warning_level=2', 'buildtype=debugoptimized'],
)

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  '-DDOWSE_VERSION="@0@"'.format(meson.project_version()),
  '-Wshadow',
  '-Wvla',
  '-Wformat=2',
  '-Wmissing-prototypes',
  '-Wstrict-prototypes',
  '-Wno-format-nonliteral',
  '-Wno-missing-field-initializers',
  language: 'c',
)

libraries = [
  dependency('libbpf', version: '>= 1.1'),
  dependency('libelf'),
  dependency('libdw'),
  dependency('liblzma'),
  dependency('libzstd'),
  dependency('zlib'),
  cc.find_library('iberty'),
  dependency('threads'),
  cc.find_library('m'),
  cc.find_library('dl'),
  # Loaded on first need: linking it would slow every start.
  dependency('capstone').partial_dependency(compile_args: true, includes: true),
]

# Also loaded on first need. Its pkg-config file would ask for a TLS library, which Dowse does not use.
cc.has_header('microhttpd.h', required: true)

# Debian has no Zydis for s390x. Without it, Dowse reads no x86 code.
zydis = cc.find_library('Zydis', has_headers: 'Zydis/Zydis.h',
  required: host_machine.cpu_family() == 'x86_64', static: get_option('prefer_static'))
libraries += zydis
add_project_arguments('-DHAVE_ZYDIS=@0@'.format(zydis.found().to_int()), language: 'c')

subdir('lib')
subdir('tools')
subdir('src')
dowse = executable('dowse', 'src/main.c', dependencies: core, install: true)
install_symlink('dowse-pahole', install_dir: get_option('bindir'), pointing_to: 'dowse')
subdir('packaging')
subdir('tests')
