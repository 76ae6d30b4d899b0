-- sink: json
-- The last bid of each bidder on each auction, by the minute.
SELECT bidder, auction, unix_millis(last.ts) AS at, last.price FROM (
  SELECT bidder, auction, max(struct(ts, price)) AS last FROM STREAM bid WATERMARK ts DELAY OF INTERVAL 4 SECONDS GROUP BY window(ts, '1 minute'), bidder, auction)
