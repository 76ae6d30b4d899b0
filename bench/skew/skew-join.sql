-- sink: json
-- interval-join, with half of all bids on one auction.
SELECT b.key, b.price, a.item, a.seller
FROM (SELECT if(price % 2 = 0, 150000, auction) AS key, price, ts FROM STREAM bid WATERMARK ts DELAY OF INTERVAL 4 SECONDS) AS b
JOIN STREAM auction WATERMARK ts DELAY OF INTERVAL 4 SECONDS AS a
  ON b.key = a.id AND b.ts BETWEEN a.ts AND a.ts + INTERVAL 5 SECONDS
WHERE a.category = 10 OR a.id = 150000
