import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** Stops cleanly on SIGTERM. With the argument "grow" it fills its heap. */
public final class Server {
    private static int[] nothing;

    public static void main(String[] arguments) throws Exception {
        Runtime.getRuntime().addShutdownHook(new Thread(() -> System.out.println("drained")));
        // The JVM finds each of these by catching a SIGSEGV.
        for (int count = 0; count < 20; count++) {
            try {
                System.out.println(nothing.length);
            } catch (NullPointerException expected) {
                Thread.sleep(10);
            }
        }
        Files.createFile(Path.of("/tmp/up"));
        List<byte[]> cache = new ArrayList<>();
        while (Arrays.asList(arguments).contains("grow")) {
            cache.add(new byte[1 << 20]);
        }
        Thread.sleep(Long.MAX_VALUE);
    }
}
