# shellcheck shell=bash
# Completion for dowse: commands, flags, tools and probe names. All come from the program itself.

# Offers the lines of standard input that start with $1. Nothing in them is expanded.
_dowse_offer() {
	local candidate

	while IFS= read -r candidate; do
		[[ $candidate != "$1"* ]] || COMPREPLY+=("$candidate")
	done
}

# The ways to go on with a description, up to its next colon.
_dowse_probes() {
	local colons=${2//[^:]/} rest=':::'

	# Listing every probe would take seconds, so a word with no colon is taken for a provider.
	if [[ ! $colons ]]; then
		printf '%s\n' BEGIN END ERROR tick-1s profile-997 \
			{cpc,dtrace,fbt,fsinfo,io,ip,kinst,lockstat,mib,nfsv3,nfsv4,proc,profile,rawtp}: \
			{sched,sdt,socket,syscall,sysinfo,tcp,udp,vminfo}:
		return
	fi
	[[ $2 =~ ^[[:alnum:]_.:-]+$ ]] || return
	"$1" --json -ln "$2*${rest:${#colons}}" 2>/dev/null |
		awk -F '"' -v typed="$2" -v field=$((${#colons} + 1)) '$4 == "probe" {
			name = $(6 + 4 * field)
			sub(/[^:]*$/, "", typed)
			if (name ~ /^[A-Za-z0-9_.-]*$/ && !seen[name]++)
				print typed name (field < 4 ? ":" : "")
		}'
}

_dowse() {
	local program=$1 line=${COMP_LINE:0:COMP_POINT} words word previous command=() kept=''

	# Bash splits its own words at colons.
	read -ra words <<<"$line"
	[[ $line != *[[:blank:]] ]] || words+=('')
	word=${words[-1]} previous=${words[-2]}
	((${#words[@]} < 3)) || [[ ! ${words[1]} =~ ^[a-z]+$ ]] || command=("${words[1]}")
	COMPREPLY=()

	if [[ $previous == -*n && $previous != --* && ${#command[@]} == 0 ]]; then
		# Inside quotes it replaces the whole word, and elsewhere what follows the last colon.
		[[ $word == [\'\"]* || $COMP_WORDBREAKS != *:* ]] || kept=${word%"${word##*:}"}
		word=${word#[\'\"]}
		_dowse_offer "$word" < <(_dowse_probes "$program" "$word")
		COMPREPLY=("${COMPREPLY[@]#"$kept"}")
		compopt -o nospace +o default 2>/dev/null
	elif [[ $word == -* ]]; then
		_dowse_offer "$word" < <("$program" "${command[@]}" --help 2>/dev/null |
			grep -oE '(^|[[ ])--?[A-Za-z][a-z-]*' | tr -d '[ ' | sort -u)
	elif ((${#words[@]} == 2)); then
		_dowse_offer "$word" < <("$program" --help | awk 'listed { print $1 } /^Commands:/ { listed = 1 }')
	elif [[ ${words[1]} == run && $previous == run ]]; then
		_dowse_offer "$word" < <("$program" run | awk '{ print $1 }')
	elif [[ ${words[1]} == btf && $previous == btf ]]; then
		_dowse_offer "$word" < <(printf '%s\n' encode diff header check)
	elif [[ $previous == -c ]]; then
		_dowse_offer "$word" < <(compgen -c -- "$word")
	elif [[ $previous == -p ]]; then
		_dowse_offer "$word" < <(cd /proc && printf '%s\n' [0-9]*)
	fi
	return 0
}

complete -o default -F _dowse dowse
