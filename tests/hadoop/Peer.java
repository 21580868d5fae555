import java.util.Arrays;
import java.util.HexFormat;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.*;
import org.apache.hadoop.io.SequenceFile.Reader;
import org.apache.hadoop.io.SequenceFile.Writer;
import org.apache.hadoop.mapreduce.TaskAttemptID;
import org.apache.hadoop.mapreduce.lib.input.*;
import org.apache.hadoop.mapreduce.task.TaskAttemptContextImpl;
import org.apache.hadoop.util.ReflectionUtils;

/** Real Hadoop, for the tests: java Peer.java copy|time FILE... or java Peer.java list. */
public class Peer {
  static final Configuration CONF = new Configuration();

  public static class Items extends ArrayWritable {
    public Items() {
      super(ObjectWritable.class);
    }
  }

  /** Decodes each record and writes it to FILE.copy, with the same compression. */
  static void copy(String file) throws Exception {
    try (var reader = new Reader(CONF, Reader.file(new Path(file)));
        var writer = SequenceFile.createWriter(
            CONF,
            Writer.file(new Path(file + ".copy")),
            Writer.keyClass(reader.getKeyClass()),
            Writer.valueClass(reader.getValueClass()),
            Writer.compression(reader.getCompressionType(), reader.getCompressionCodec()))) {
      var key = (Writable) ReflectionUtils.newInstance(reader.getKeyClass(), CONF);
      var value = (Writable) ReflectionUtils.newInstance(reader.getValueClass(), CONF);
      while (reader.next(key, value)) {
        writer.append(key, value);
      }
    }
  }

  /** Prints the least processor time, in seconds, of three passes over a file. */
  static void time(String file) throws Exception {
    var clock = java.lang.management.ManagementFactory.getThreadMXBean();
    var split = new FileSplit(new Path(file), 0, new java.io.File(file).length(), null);
    var context = new TaskAttemptContextImpl(CONF, new TaskAttemptID());
    long least = Long.MAX_VALUE;
    for (int pass = 0; pass < 3; pass++) {
      long started = clock.getCurrentThreadCpuTime();
      try (var reader = file.endsWith(".seq") ? new SequenceFileRecordReader<>() : new LineRecordReader()) {
        reader.initialize(split, context);
        while (reader.nextKeyValue()) {}
      }
      least = Math.min(least, clock.getCurrentThreadCpuTime() - started);
    }
    System.out.println(least / 1e9);
  }

  static Writable list(Writable... items) {
    var wrapped = Arrays.stream(items).map(ObjectWritable::new).toArray(Writable[]::new);
    return new ArrayWritable(ObjectWritable.class, wrapped);
  }

  public static void main(String[] arguments) throws Exception {
    CONF.setClassLoader(Peer.class.getClassLoader());
    if (arguments[0].equals("list")) {
      var inner = list(new DoubleWritable(2.5), NullWritable.get());
      var outer = list(new LongWritable(1), new Text("a"), new IntWritable(7), inner);
      var bytes = new DataOutputBuffer();
      outer.write(bytes);
      System.out.println(HexFormat.of().formatHex(bytes.getData(), 0, bytes.getLength()));
    }
    for (String file : Arrays.copyOfRange(arguments, 1, arguments.length)) {
      if (arguments[0].equals("copy")) {
        copy(file);
      } else {
        time(file);
      }
    }
  }
}
