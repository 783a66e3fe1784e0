# shellcheck shell=bash
# Debian's own nginx and PostgreSQL, on loopback and in the test's folder. Each start sets `server`
# to the pid of the parent process.

take_servers() {
	servers=$("$ROOT/scripts/servers") || skip 'the servers could not be fetched'
	needs /usr/bin/python3
	port=$(/usr/bin/python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
}

has_children() {
	(($(pgrep -cP "$server") >= $1))
}

# start_nginx WORKERS DIRECTIVES: serves the test's folder, and logs errors to `errors`.
start_nginx() {
	needs curl
	take_servers
	chmod o+rx .
	cat >nginx.conf <<-EOF
		daemon off;
		pid nginx.pid;
		worker_processes $1;
		events {}
		http {
			$(printf '%s_temp_path .;\n' client_body proxy fastcgi uwsgi scgi)
			$2
			server { listen 127.0.0.1:$port reuseport; root .; }
		}
	EOF
	"$servers/usr/sbin/nginx" -p "$PWD" -c nginx.conf -e errors &
	server=$!
	defer kill -TERM "$server"
	wait_until has_children "$1"
}

# fetch PATH [FLAG...]
fetch() {
	curl -sS --noproxy '*' "${@:2}" "http://127.0.0.1:$port/$1"
}

# PostgreSQL refuses to run as root, and another user may be unable to reach the cache.
become_postgresql_program() {
	exec setpriv --reuid=65534 --regid=65534 --clear-groups \
		env "LD_LIBRARY_PATH=$PWD/usr/lib/$HOSTTYPE-linux-gnu" PGHOST=127.0.0.1 "PGPORT=$port" \
		PGUSER=test PGDATABASE=postgres "$PWD/usr/lib/postgresql/15/bin/$1" "${@:2}"
}

# start_postgresql [FLAG...]: logs to `log`.
start_postgresql() {
	needs setpriv
	take_servers
	cp -a "$servers/usr" .
	chown 65534 .
	(become_postgresql_program initdb --no-sync --no-locale --auth=trust -U test data >/dev/null)
	become_postgresql_program postgres -D data -h 127.0.0.1 -k '' -c fsync=off "$@" 2>log &
	server=$!
	defer kill -QUIT "$server"
	wait_until grep -qs 'ready to accept' log
}

# Runs the SQL of its input in one connection.
query() {
	(become_postgresql_program psql -XAt -v ON_ERROR_STOP=1)
}
