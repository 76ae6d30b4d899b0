-- sink: json
-- Auction statistics, by the minute.
SELECT unix_seconds(window.start) AS start, auction, count(*) AS bids, count(*) FILTER (WHERE price < 10000) AS low_bids, count(*) FILTER (WHERE price >= 1000000) AS high_bids,
  min(price) AS least, max(price) AS most, CAST(avg(price) AS BIGINT) AS mean, sum(price) AS total
FROM STREAM bid WATERMARK ts DELAY OF INTERVAL 4 SECONDS GROUP BY window(ts, '1 minute'), auction
