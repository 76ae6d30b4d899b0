-- sink: json
-- URL directories.
SELECT auction, bidder, price, channel, split(url, '/')[3] AS dir1, split(url, '/')[4] AS dir2 FROM STREAM bid
