# shellcheck shell=bash
# For the tests of --listen.

# start_listening ARGUMENT...: runs dowse on a free port. Sets `tracer`, `port` and `url`.
start_listening() {
	: >"$SCRATCH/stderr"
	dowse "$@" --listen 0 >"$SCRATCH/stdout" 2>"$SCRATCH/stderr" &
	tracer=$!
	until [[ -s $SCRATCH/stderr && $(<"$SCRATCH/stderr") =~ serving\ (http://127.0.0.1:([0-9]+))/ ]]; do
		kill -0 "$tracer" 2>/dev/null || fail 'dowse ended early:' "$(<"$SCRATCH/stderr")"
		nap 0.02
	done
	url=${BASH_REMATCH[1]} port=${BASH_REMATCH[2]}
}

# get PATH [CURL-FLAG...]
get() {
	curl --silent --show-error --noproxy '*' "${@:2}" "$url$1"
}

free_port() {
	python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])'
}

take_prometheus() {
	PATH=$("$ROOT/scripts/prometheus"):$PATH || skip 'Prometheus could not be fetched'
}
