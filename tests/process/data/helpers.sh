# shellcheck shell=bash

AS_NOBODY=(setpriv --reuid 65534 --regid 65534 --clear-groups)

# Counts the stacks of the target's descendants that have the given name, which is `ticker` at first.
# shellcheck disable=SC2016
STACKS='syscall::getppid:entry /progenyof($target) && execname == "ticker"/ { @[ustack(3)] = count(); }'

# ticker_named WORD FILE: a copy of ticker whose function is tick_WORD. WORD has five letters, so
# all copies have one size, and they keep the build ID and the time of the original.
ticker_named() {
	LC_ALL=C sed "s/tick_alpha/tick_$1/g" "$WORKLOADS/ticker" >"$2"
	chmod 755 "$2"
	touch -r "$WORKLOADS/ticker" "$2"
}

# Prints "FUNCTION COUNT" for each key of $STACKS on one line, sorted; ? for a key with no name.
counts() {
	awk '/`tick_/ { name = $1; sub(/.*`/, "", name); sub(/\+.*/, "", name) }
		/^ *[0-9]+$/ { print (name ? name : "?"), $1; name = "" }' <<<"$stdout" | sort | xargs
}

# runs PID NAME: whether the process has become that program, and sleeps.
runs() {
	[[ $(<"/proc/$1/stat") == *"($2) S "* ]]
}
