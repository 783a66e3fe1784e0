subdir('unit')
subdir('workloads')
alias_target('workloads', workloads)
