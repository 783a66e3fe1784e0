# The functions that a target stands in for.
wrapped = {'script': ['library_offer', 'library_provider_names', 'runtime_load',
  '__sanitizer_cov_trace_cmp8', '__sanitizer_cov_trace_const_cmp8']}

# Each name stands for NAME_fuzz.c.
foreach name : ['code', 'frames', 'profile', 'script', 'shell', 'source', 'symbols', 'types', 'usdt']
  link_args = get_option('fuzzer') ? ['-fsanitize=fuzzer'] : []
  foreach function : wrapped.get(name, [])
    link_args += '-Wl,--wrap=' + function
  endforeach
  workloads += executable(name + '_fuzz', name + '_fuzz.c', get_option('fuzzer') ? [] : 'replay.c',
    link_args: link_args, dependencies: core, build_by_default: false)
endforeach
