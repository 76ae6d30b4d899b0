-- Signal strength by device and minute, from made-up readings that arrive a file at a time, a little out of order.
-- Run it from the top folder. The last minutes stay open, because the watermark has not passed them.
SET spark.sql.session.timeZone = UTC;

CREATE TABLE readings (device STRING, dbm INT, ts TIMESTAMP)
USING json OPTIONS (path 'examples/signals/in', maxFilesPerTrigger '2');

CREATE STREAMING TABLE strength USING console OPTIONS (trigger 'availableNow')
AS SELECT window.start AS minute, device, count(*) AS readings, round(avg(dbm), 1) AS mean_dbm, count_if(dbm < -85) AS weak
   FROM STREAM readings WATERMARK ts DELAY OF INTERVAL 10 SECONDS
   GROUP BY window(ts, '1 minute'), device;
