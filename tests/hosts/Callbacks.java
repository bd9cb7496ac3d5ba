import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.function.IntConsumer;

/** Counts the leaves of trees whose nodes are parallel loops in native code. Its argument is the library. */
public class Callbacks {
  static native void forEach(int count, IntConsumer body);

  static int leaves(int depth, int number) {
    if (depth == 0) {
      LockSupport.parkNanos(number % 5 * 50_000L); // Uneven leaves make some joins wait.
      if (number == 17) System.gc(); // The collector walks every thread's frames.
      return 1;
    }
    AtomicInteger sum = new AtomicInteger();
    forEach(3, i -> sum.addAndGet(leaves(depth - 1, 3 * number + i)));
    return sum.get();
  }

  public static void main(String[] arguments) {
    System.load(arguments[0]);
    for (int round = 0; round < 10; ++round) {
      if (leaves(5, 0) != 243) throw new AssertionError("a callback was lost");
    }
  }
}
