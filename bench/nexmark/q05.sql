-- sink: json
-- Hot items.
SELECT unix_seconds(sliding.start) AS start, max(struct(bids, auction)).auction AS auction, max(bids) AS bids FROM (
  SELECT window AS sliding, auction, count(*) AS bids FROM STREAM bid WATERMARK ts DELAY OF INTERVAL 4 SECONDS
  GROUP BY window(ts, '10 seconds', '2 seconds'), auction)
GROUP BY sliding
