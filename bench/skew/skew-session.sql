-- sink: json
-- session, with half of all bids from one bidder.
SELECT key, unix_millis(session_window.start) AS start, count(*) AS bids
FROM (SELECT if(price % 2 = 0, 0, bidder) AS key, ts FROM STREAM bid WATERMARK ts DELAY OF INTERVAL 4 SECONDS)
GROUP BY session_window(ts, '2 seconds'), key
