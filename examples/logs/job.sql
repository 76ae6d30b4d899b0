-- Log ETL: made-up web server lines become a Parquet table with a folder for each day.
-- Needs --conf out=FOLDER. Run it again and it reads only the files that are new.
SET spark.sql.session.timeZone = UTC;

CREATE TABLE lines USING text OPTIONS (path 'examples/logs/in');

CREATE STREAMING TABLE requests USING parquet PARTITIONED BY (day)
OPTIONS (path '${out}/requests', checkpointLocation '${out}/checkpoint', trigger 'availableNow')
AS WITH parts AS (
     SELECT split_part(value, ' ', 1) AS client,
            try_to_timestamp(regexp_extract(value, r'\[(.+?)\]', 1), 'dd/MMM/yyyy:HH:mm:ss Z') AS ts,
            split_part(regexp_extract(value, r'"\w+ (\S+)', 1), '?', 1) AS path,
            try_cast(regexp_extract(value, r'" (\d{3}) ', 1) AS INT) AS status,
            try_cast(substring_index(value, ' ', -1) AS BIGINT) AS bytes
     FROM STREAM lines)
   SELECT *, to_date(ts) AS day FROM parts WHERE ts IS NOT NULL AND path <> '/healthz';

SELECT day, count(*) AS requests, count_if(status >= 500) AS failed, sum(bytes) AS bytes
FROM requests GROUP BY day ORDER BY day;
