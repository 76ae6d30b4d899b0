-- sink: json
-- Channel statistics, by the minute.
SELECT unix_seconds(window.start) AS start, channel, count(*) AS bids, count(*) FILTER (WHERE price < 10000) AS low_bids, count(*) FILTER (WHERE price >= 1000000) AS high_bids,
  size(collect_set(bidder)) AS bidders, size(collect_set(auction)) AS auctions
FROM STREAM bid WATERMARK ts DELAY OF INTERVAL 4 SECONDS GROUP BY window(ts, '1 minute'), channel
