import io.warp10.WarpConfig;
import io.warp10.continuum.gts.GTSHelper;
import io.warp10.continuum.gts.GeoTimeSerie;
import io.warp10.hadoop.WarpScriptInputFormat;
import io.warp10.hadoop.WritableUtils;
import io.warp10.json.JsonUtils;
import io.warp10.script.MemoryWarpScriptStack;
import java.io.StringReader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.*;
import java.util.concurrent.*;
import java.util.zip.CRC32;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.mapreduce.TaskAttemptID;
import org.apache.hadoop.mapreduce.lib.input.FileSplit;
import org.apache.hadoop.mapreduce.lib.input.SequenceFileInputFormat;
import org.apache.hadoop.mapreduce.lib.input.TextInputFormat;
import org.apache.hadoop.mapreduce.task.TaskAttemptContextImpl;

/** Times Warp 10 on one workload and prints {"seconds": best warm time, "digest": what it computed}. */
public class Warp10Peer {
  static final String USAGE = "usage: java -cp $WARP10_CLASSPATH Warp10Peer.java"
      + " (job SCRIPT.mc2 INPUT THREADS REPEATS | script SCRIPT.mc2 REPEATS)";

  /** A summary of a job's output that does not depend on how the input was split. */
  static class Digest {
    final Set<Object> keys = new HashSet<>();
    long count;
    double sum;

    synchronized void add(Object key, Object value) throws Exception {
      keys.add(key);
      if (value instanceof byte[]) {
        var stack = freshStack();
        stack.push(value);
        stack.exec("UNWRAP");
        value = stack.pop();
      }
      if (value instanceof GeoTimeSerie series) {
        count += series.size();
        for (int i = 0; i < series.size(); i++) sum += ((Number) GTSHelper.valueAtIndex(series, i)).doubleValue();
      } else if (value instanceof Number number) {
        count++;
        sum += number.doubleValue();
      } else if (value instanceof String text) {
        var checksum = new CRC32();
        checksum.update(text.getBytes(StandardCharsets.UTF_8));
        count++;
        sum += checksum.getValue();
      }
    }
  }

  static MemoryWarpScriptStack freshStack() {
    var stack = new MemoryWarpScriptStack(null, null);
    stack.maxLimits();
    return stack;
  }

  /** Consumes every record of one split, adding it to the digest if there is one. */
  static Void readSplit(String script, FileSplit split, Digest digest) throws Exception {
    var conf = new Configuration();
    Class<?> format = split.getPath().getName().endsWith(".seq") ? SequenceFileInputFormat.class : TextInputFormat.class;
    conf.set(WarpScriptInputFormat.WARPSCRIPT_INPUTFORMAT_CLASS, format.getName());
    conf.set(WarpScriptInputFormat.WARPSCRIPT_INPUTFORMAT_SCRIPT, script);
    var context = new TaskAttemptContextImpl(conf, new TaskAttemptID());
    try (var reader = new WarpScriptInputFormat().createRecordReader(split, context)) {
      reader.initialize(split, context);
      while (reader.nextKeyValue()) {
        Object key = reader.getCurrentKey(), value = reader.getCurrentValue();
        if (digest != null) digest.add(WritableUtils.fromWritable(key), WritableUtils.fromWritable(value));
      }
    }
    return null;
  }

  /** Reads one split on each thread. The outputs of the splits are not merged. */
  static Digest runJob(String script, Path input, int threads, Digest digest) throws Exception {
    var file = new org.apache.hadoop.fs.Path(input.toUri());
    long size = Files.size(input);
    var tasks = new ArrayList<Callable<Void>>();
    for (int i = 0; i < threads; i++) {
      long start = size / threads * i, end = i + 1 == threads ? size : start + size / threads;
      if (end > start) tasks.add(() -> readSplit(script, new FileSplit(file, start, end - start, null), digest));
    }
    var pool = Executors.newFixedThreadPool(threads);
    try {
      for (var task : pool.invokeAll(tasks)) task.get();
    } finally {
      pool.shutdown();
    }
    return digest;
  }

  /** The final stack, deepest first. */
  static List<Object> runScript(String script) throws Exception {
    var stack = freshStack();
    stack.execMulti(script);
    var values = new LinkedList<Object>();
    while (stack.depth() > 0) values.addFirst(stack.pop());
    return values;
  }

  static double bestSeconds(int repeats, Callable<?> work) throws Exception {
    long best = Long.MAX_VALUE;
    for (int i = 0; i < Math.max(1, repeats); i++) {
      long start = System.nanoTime();
      work.call();
      best = Math.min(best, System.nanoTime() - start);
    }
    return best / 1e9;
  }

  public static void main(String[] args) throws Exception {
    boolean job = args.length == 5 && args[0].equals("job");
    if (!job && !(args.length == 3 && args[0].equals("script"))) {
      System.err.println(USAGE);
      System.exit(2);
    }
    // Otherwise Warp 10 reports to its maker as it starts.
    WarpConfig.setProperties(new StringReader("warp.timeunits=us\nwarp10.telemetry=false"));
    String script = Files.readString(Path.of(args[1]));
    int repeats = Integer.parseInt(args[args.length - 1]);
    String digest;
    double seconds;
    if (job) { // In both modes, the untimed pass that makes the digest also warms the JVM.
      Path input = Path.of(args[2]);
      int threads = Integer.parseInt(args[3]);
      Digest all = runJob(script, input, threads, new Digest());
      digest = "{\"keys\": " + all.keys.size() + ", \"count\": " + all.count + ", \"sum\": " + all.sum + "}";
      seconds = bestSeconds(repeats, () -> runJob(script, input, threads, null));
    } else {
      digest = JsonUtils.objectToJson(runScript(script));
      seconds = bestSeconds(repeats, () -> runScript(script));
    }
    System.out.println("{\"seconds\": " + seconds + ", \"digest\": " + digest + "}");
  }
}
