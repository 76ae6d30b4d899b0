-- sink: json
-- Winning bids; an auction lasts ten seconds.
SELECT id, item, best.* FROM (
  SELECT id, item, max(struct(price, bidder)) AS best FROM (
    SELECT a.id, a.item, a.ts, b.price, b.bidder FROM STREAM auction WATERMARK ts DELAY OF INTERVAL 4 SECONDS AS a
    JOIN STREAM bid WATERMARK ts DELAY OF INTERVAL 4 SECONDS AS b ON a.id = b.auction AND b.ts BETWEEN a.ts AND a.ts + INTERVAL 10 SECONDS)
  GROUP BY window(ts, '10 seconds'), id, item)
