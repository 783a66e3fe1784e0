subdir('unit')
subdir('workloads')
subdir('fuzz')
alias_target('workloads', workloads)
