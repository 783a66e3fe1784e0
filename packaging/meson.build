install_man('dowse.8')
install_data('dowse.bash', rename: 'dowse', install_dir: get_option('datadir') / 'bash-completion/completions')

# systemd looks in /lib, /usr/lib and /usr/local/lib, but in no folder of one processor's.
foreach unit : ['dowse@.service', 'dowse-profile.service']
  configure_file(input: unit + '.in', output: unit,
    configuration: {'BINDIR': get_option('prefix') / get_option('bindir')},
    install_dir: get_option('unitdir'),
  )
endforeach
