# Each name stands for NAME_fuzz.c.
foreach name : ['frames', 'script', 'symbols', 'types', 'usdt']
  workloads += executable(name + '_fuzz', name + '_fuzz.c', get_option('fuzzer') ? [] : 'replay.c',
    link_args: get_option('fuzzer') ? '-fsanitize=fuzzer' : [], dependencies: core, build_by_default: false)
endforeach
