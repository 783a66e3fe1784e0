# shellcheck shell=bash
# Go's calling conventions on arm64 and s390x. scripts/cross-build makes the program.
# test-where: guest
# test-needs: foreign uprobes
# test-timeout: 120

# shellcheck source=tests/probe/pid/data/go.sh
source "$HERE/../probe/pid/data/go.sh"

# On s390x a signal can make a uprobe fire twice, and Go preempts by signals.
[[ $PLACE != s390x ]] || export GODEBUG=asyncpreemptoff=1

test_arguments_and_results() { check_go_values "$BUILD/go_calls"; }
test_entry_fires_once() { check_go_entry_fires_once "$BUILD/go_calls"; }
test_goroutines() { check_go_goroutines "$BUILD/go_calls"; }
