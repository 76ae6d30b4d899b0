-- sink: json
-- Average winning price of a category, by the minute; an auction lasts ten seconds.
SELECT unix_seconds(window.start) AS start, category, sum(final) DIV count(*) AS mean FROM (
  SELECT window AS minute, id, category, max(price) AS final FROM (
    SELECT a.id, a.category, a.ts, b.price FROM STREAM auction WATERMARK ts DELAY OF INTERVAL 4 SECONDS AS a
    JOIN STREAM bid WATERMARK ts DELAY OF INTERVAL 4 SECONDS AS b ON a.id = b.auction AND b.ts BETWEEN a.ts AND a.ts + INTERVAL 10 SECONDS)
  GROUP BY window(ts, '1 minute'), id, category)
GROUP BY window(minute, '1 minute'), category
