-- sink: json
-- tumble, with half of all bids on one auction.
SELECT unix_seconds(window.start) AS start, key, count(*) AS bids, min(price) AS low, max(price) AS high, sum(price) AS total
FROM (SELECT if(price % 2 = 0, 0, auction) AS key, price, ts FROM STREAM bid WATERMARK ts DELAY OF INTERVAL 4 SECONDS)
GROUP BY window(ts, '10 seconds'), key
