-- sink: json
-- Log to the file system.
SELECT auction, bidder, price, extra, date_format(ts, 'yyyy-MM-dd') AS day, date_format(ts, 'HH:mm') AS minute FROM STREAM bid
