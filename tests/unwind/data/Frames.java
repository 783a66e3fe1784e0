// Calls access("/mark") from many kinds of place, and each time first prints its own account of the
// frames that called mark().
import java.io.File;
import java.lang.StackWalker.Option;
import java.util.Arrays;
import java.util.Set;
import java.util.stream.IntStream;

public class Frames {
	static final StackWalker WALKER = StackWalker.getInstance(
		Set.of(Option.SHOW_HIDDEN_FRAMES, Option.SHOW_REFLECT_FRAMES));

	static String describe(StackWalker.StackFrame frame) {
		String place = " at " + frame.getFileName() + ":" + frame.getLineNumber();

		return "java`" + frame.getClassName() + "." + frame.getMethodName() +
			(frame.getLineNumber() > 0 ? place : "");
	}

	public static int mark() {
		WALKER.walk(frames -> frames.skip(1).map(Frames::describe).toList())
			.forEach(System.out::println);
		System.out.println("=");
		return new File("/mark").canExecute() ? 1 : 0;
	}

	static class Shape {
		int area(int round) {
			return round % 5000 == 0 ? inner(round) : round;
		}
	}

	// Loading it undoes the code that has inlined Shape.area(), while that code is on the stack.
	static class Größe extends Shape {
		static {
			mark();
		}

		@Override
		int area(int round) {
			return round % 5000 == 0 ? mark() : 1;
		}
	}

	static Shape shape = new Shape();

	static int inner(int round) {
		try {
			if (round == 400000)
				shape = (Shape)Class.forName("Frames$Größe").getDeclaredConstructor().newInstance();
		} catch (ReflectiveOperationException error) {
			throw new IllegalStateException(error);
		}
		return mark();
	}

	static synchronized int middle(int round) {
		return shape.area(round) + 1;
	}

	static int outer(int round) {
		return middle(round) * 2;
	}

	static int descend(int depth) {
		return depth == 0 ? mark() : descend(depth - 1) + 1;
	}

	public static void main(String[] arguments) throws Exception {
		long sum = descend(60);
		Thread thread = new Thread(Frames::mark);

		// The launcher loads the runtime, so Dowse reads it only now, and the process must not end first.
		while (new File("traced").length() == 0)
			Thread.sleep(10);
		thread.start();
		thread.join();
		Frames.class.getMethod("mark").invoke(null);
		Arrays.sort(new Integer[] { 2, 1 }, (a, b) -> mark());
		for (int round = 1; round <= 500000; round++)
			sum += outer(round);
		sum += IntStream.rangeClosed(1, 200000).map(n -> n % 20000 == 0 ? mark() : n).sum();
		System.exit(sum == 0 ? 1 : 0);
	}
}
