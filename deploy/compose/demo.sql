-- Twenty made-up sensors write to Kafka. One reading in 500 comes ten minutes late.
CREATE TABLE ticks USING rate OPTIONS (rowsPerSecond '200');

CREATE STREAMING TABLE sensors USING kafka
OPTIONS ('kafka.bootstrap.servers' 'kafka:9092', topic 'readings', checkpointLocation 's3a://lake/checkpoints/sensors', trigger '1 second')
AS SELECT to_json(named_struct(
            'sensor', concat('sensor-', value % 20),
            'celsius', round(20 + 5 * sin(value / 5000), 2),
            'ts', IF(value % 500 = 499, timestamp - INTERVAL 10 MINUTES, timestamp))) AS value
   FROM STREAM ticks;

-- Their means over ten seconds go to S3, each once its window has closed.
CREATE TABLE readings USING kafka OPTIONS (
  'kafka.bootstrap.servers' 'kafka:9092', subscribe 'readings', startingOffsets 'earliest', 'kafka.isolation.level' 'read_committed');

CREATE STREAMING TABLE means USING parquet
OPTIONS (path 's3a://lake/means', checkpointLocation 's3a://lake/checkpoints/means', trigger '2 seconds')
AS SELECT window.start, sensor, avg(celsius) AS celsius, count(*) AS readings
   FROM (SELECT r.* FROM (SELECT from_json(CAST(value AS STRING), 'sensor STRING, celsius DOUBLE, ts TIMESTAMP') AS r FROM STREAM readings))
        WATERMARK ts DELAY OF INTERVAL 2 SECONDS
   GROUP BY window(ts, '10 seconds'), sensor;
