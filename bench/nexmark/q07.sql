-- sink: json
-- Highest bid.
SELECT unix_seconds(window.start) AS start, best.* FROM (
  SELECT window, max(struct(price, auction, bidder, extra)) AS best FROM STREAM bid WATERMARK ts DELAY OF INTERVAL 4 SECONDS
  GROUP BY window(ts, '10 seconds'))
