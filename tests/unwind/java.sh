# jstack() on HotSpot, against its own StackWalker. JAVAS='/a/bin/java /b/bin/java' tries other builds.
# test-where: host
# test-needs: x86_64 /usr/bin/javac
# test-timeout: 300
# shellcheck disable=SC2016
# shellcheck source=tests/unwind/data/runtimes.sh
source "$HERE/data/runtimes.sh"

read -ra javas <<<"${JAVAS:-/usr/bin/java}"

# compile CLASS BODY
compile() {
	printf 'public class %s {\n%s\n}\n' "$1" "$2" >"$1.java"
	/usr/bin/javac -J-XX:TieredStopAtLevel=1 "$1.java"
}

# With -Xbatch a method's compiled code is always in use by the next mark.
test_frames_are_those_of_the_stack_walker() {
	/usr/bin/javac -encoding UTF-8 -d . "$HERE/data/Frames.java"
	for java in "${javas[@]}"; do
		check_callers "$AT_ACCESS" "$java Frames" java 115
		check_callers "$AT_ACCESS" "$java -Xbatch Frames" java 115
	done
}

test_samples_follow_the_calls() {
	compile Busy 'static int inner(int n) { return Integer.toString(n).hashCode(); }
		static int middle(int n) { return inner(n) + inner(n + 1); }
		static int outer(int n) { return middle(n) ^ middle(n / 3); }
		public static void main(String[] unused) {
			for (int n = 0, sum = 0; n < 6000000 || sum == 1; n++) sum += outer(n);
		}'
	for java in "${javas[@]}"; do
		check_samples "$java Busy"
	done
}

test_a_running_stranger() {
	compile Waits 'static int next() throws Exception { return System.in.read(); }
		public static void main(String[] unused) throws Exception {
			System.out.println("ready");
			while (next() >= 0) {}
		}'
	start_stranger /usr/bin/java -XX:-UsePerfData Waits
	check_stranger 'java`Waits.next at Waits.java:2 java`Waits.main at Waits.java:5'
}
