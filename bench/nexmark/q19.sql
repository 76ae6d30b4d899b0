-- sink: json
-- The ten highest bids on each auction, by the minute.
SELECT auction, posexplode(slice(sort_array(prices, false), 1, 10)) AS (place, price) FROM (
  SELECT auction, collect_list(price) AS prices FROM STREAM bid WATERMARK ts DELAY OF INTERVAL 4 SECONDS GROUP BY window(ts, '1 minute'), auction)
