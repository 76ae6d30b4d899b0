-- sink: json
-- New users who opened an auction.
SELECT p.id, p.name, unix_seconds(p.window.start) AS start
FROM (SELECT window, id, name FROM STREAM person WATERMARK ts DELAY OF INTERVAL 4 SECONDS GROUP BY window(ts, '10 seconds'), id, name) AS p
JOIN (SELECT window, seller FROM STREAM auction WATERMARK ts DELAY OF INTERVAL 4 SECONDS GROUP BY window(ts, '10 seconds'), seller) AS a
  ON p.id = a.seller AND p.window = a.window
